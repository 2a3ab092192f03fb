// Where YOLO's tools keep their images, labels and class names.
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "data/annotations/yolo.h"
#include "data/images/image.h"
#include "data/limits.h"

namespace detr {
namespace {

// Of a data.yaml.
struct Description {
  std::vector<std::string> names;
  std::multimap<Split, std::string> sources;  // folders of images, or files that list images
  std::string path;                           // that they are relative to
  size_t key_point_numbers = 0;
};

std::vector<std::string> names_in(const YAML::Node& names, const fs::path& file) {
  std::vector<std::string> found(names.size());
  for (size_t i = 0; i < std::min(found.size(), kMostClasses + 1); ++i) {
    const YAML::Node name = names.IsMap() ? names[std::to_string(i)] : names[i];
    if (name && name.IsScalar()) found[i] = trimmed(name.Scalar());
    if (found[i].empty()) {
      throw InputError("{}:{}: expected \"names\" to name each class from 0 to {}, found no name for {}.",
                       file.string(), names.Mark().line + 1, found.size() - 1, i);
    }
  }
  if (!found.empty()) return found;
  throw InputError("{}:{}: expected \"names\" to list the classes, such as [row, column].", file.string(),
                   names.Mark().line + 1);
}

size_t count_in(const YAML::Node& node, const char* key, const fs::path& file) {
  const double count = node.IsScalar() ? parse_number(node.Scalar()).value_or(0) : 0;
  if (count >= 1 && count <= kMostClasses) return static_cast<size_t>(count);
  throw InputError("{}: expected a number from 1 to {} in \"{}\".", file.string(), kMostClasses, key);
}

std::vector<std::string> class_names_in(const YAML::Node& root, const fs::path& file) {
  const size_t count = root["nc"] ? count_in(root["nc"], "nc", file) : 0;
  std::vector<std::string> names = root["names"] ? names_in(root["names"], file) : std::vector<std::string>();
  if (count > 0 && !names.empty() && count != names.size()) {
    throw InputError("{}: \"nc\" is {}, but \"names\" has {} classes.\nAdd the missing name, or remove \"nc\".",
                     file.string(), count, names.size());
  }
  while (names.size() < count) names.push_back(fmt::format("class_{}", names.size()));
  return names;
}

// Nothing if it does not count or name classes, like the other YAML files that lie beside data sets.
std::optional<Description> read_description(const fs::path& file) try {
  const std::string text = read_text(file, kLargestSmallFile / 32);  // its parser is slow and large
  const YAML::Node root = YAML::Load(fmt::to_string(fmt::join(lines_of(text), "\n")));
  if (!root.IsMap() || (!root["names"] && (!root["nc"] || root["backbone"]))) return {};
  Description description{class_names_in(root, file), {}, root["path"] ? root["path"].Scalar() : ""};
  if (const YAML::Node shape = root["kpt_shape"]) {
    const auto size = [&](int i) { return count_in(shape.size() == 2 ? shape[i] : YAML::Node(), "kpt_shape", file); };
    description.key_point_numbers = size(0) * size(1);
  }
  for (const auto& entry : root) {
    const std::optional<Split> split = parse_split(entry.first.Scalar());
    if (split && entry.second.IsScalar()) description.sources.emplace(*split, entry.second.Scalar());
    if (!split || !entry.second.IsSequence()) continue;
    for (const YAML::Node& item : entry.second) description.sources.emplace(*split, item.Scalar());
  }
  const auto is_not_for_us = [](const auto& source) { return source.second.starts_with(kUltralyticsLists); };
  if (std::ranges::any_of(description.sources, is_not_for_us)) description.sources.clear();
  return description;
} catch (const YAML::Exception& error) {
  throw InputError("{}:{}: not valid YAML: {}.\nFix the file or save it again.", file.string(), error.mark.line + 1,
                   excerpt(error.msg));
}

std::vector<std::string> read_names(const fs::path& file) {
  const std::string text = read_text(file, kLargestSmallFile);
  std::vector<std::string> names;
  for (const std::string_view line : lines_of(std::string_view(text).substr(0, text.find_last_not_of(" \r\n") + 1))) {
    names.emplace_back(trimmed(line));
    if (names.back().empty()) {
      throw InputError(
          "{}:{}: expected the name of class {}, found an empty line.\nName the class, or remove the line.",
          file.string(), names.size(), names.size() - 1);
    }
  }
  return names;
}

// Paths come from other machines and other working folders: the longest end of one that exists under `root` is taken.
fs::path resolve(std::string written, const fs::path& root) {
  std::ranges::replace(written, '\\', '/');
  std::error_code ignored;
  if (written.starts_with('/') && fs::exists(written, ignored)) return written;
  for (std::string_view end = written; !end.empty(); end.remove_prefix(std::min(end.find('/'), end.size() - 1) + 1)) {
    if (end.starts_with('/') || end.starts_with("../") || !fs::exists(root / end, ignored)) continue;
    // What is left of a misspelt trian/images would be every split's images.
    const bool all_splits = end.size() < written.size() && is_folder(root / end) && !split_folders(root / end).empty();
    if (!all_splits) return root / end;
  }
  return !written.empty() && fs::exists(root / written, ignored) ? root / written : fs::path();
}

// Such as "/", which would make a split of every picture on the machine.
bool lies_above(const fs::path& source, const fs::path& base) {
  std::error_code ignored;
  for (fs::path above = base / "..";; above /= "..") {
    if (fs::equivalent(source, above, ignored)) return true;
    if (!is_folder(above) || fs::equivalent(above, "/", ignored)) return false;
  }
}

// The last "images" of the path becomes "labels", if there is such a folder.
fs::path labels_folder(const fs::path& images) {
  for (fs::path above = images; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() != "images" && above.filename() != "JPEGImages") continue;
    const fs::path labels = above.parent_path() / "labels" / images.lexically_relative(above);
    if (is_folder(labels)) return labels.lexically_normal();
  }
  return images;
}

void add_image(Part& part, const fs::path& image, const fs::path& labels) {
  part.pictures.push_back(image.string());
  part.files.push_back(labels / image.stem().concat(".txt"));
}

// Labels whose image is lost keep its place, so that a run can be resumed.
void merge_in(const std::vector<fs::path>& without_images, Part& part) {
  std::multimap<std::pair<fs::path, fs::path>, std::string> pictures;
  for (size_t i = 0; i < part.files.size(); ++i) {
    pictures.insert({{part.files[i].parent_path(), part.files[i].filename()}, part.pictures[i]});
  }
  for (const fs::path& file : without_images) pictures.insert({{file.parent_path(), file.filename()}, ""});
  part = {part.split};
  for (const auto& [file, picture] : pictures) {
    part.files.push_back(file.first / file.second);
    part.pictures.push_back(picture);
  }
}

// With those of its subfolders. At a data set's top, only the subfolders that have labels count.
Part part_in_folder(Split split, const fs::path& images, bool top = false) {
  Part part{split};
  std::map<fs::path, std::vector<fs::path>> folders;
  for (const fs::path& file : list_tree(images)) {
    if (is_image_name(file)) folders[file.parent_path()].push_back(file);
  }
  std::unordered_set<std::string> taken;
  for (const auto& [folder, files] : folders) {
    const fs::path labels = labels_folder(folder);
    const auto has_labels = [&](const fs::path& image) { return is_file(labels / image.stem().concat(".txt")); };
    if (top && folder / "" != images / "" && std::ranges::none_of(files, has_labels)) continue;
    for (const fs::path& image : files) {
      if (is_drawing(image)) continue;
      add_image(part, image, labels);
      taken.insert(part.files.back().lexically_normal().string());
    }
  }
  std::vector<fs::path> without_images;
  for (const fs::path& file : top ? list_folder(images) : list_tree(labels_folder(images))) {
    if (extension_of(file) != ".txt" || taken.contains(file.lexically_normal().string())) continue;
    if (label_format_of(file) != LabelFormat::kYolo) continue;
    without_images.push_back(file);
  }
  if (!without_images.empty()) merge_in(without_images, part);
  return part;
}

Part part_in_list(Split split, const fs::path& list, const fs::path& root) {
  Part part{split};
  const std::string text = read_text(list);
  for (const std::string_view line : lines_of(text)) {
    if (trimmed(line).empty()) continue;
    fs::path image = resolve(std::string(trimmed(line)), list.parent_path());
    if (image.empty()) image = resolve(std::string(trimmed(line)), root);
    if (image.empty()) {
      throw InputError("{}: the image \"{}\" is listed but was not found.\nAdd it, or remove the line.", list.string(),
                       excerpt(line));
    }
    add_image(part, image, labels_folder(image.parent_path()));
  }
  return part;
}

// A relative `path` may count from the file, or from a folder of data sets that holds the file's.
fs::path base_of(const Description& description, const fs::path& root) {
  if (description.path.empty()) return root;
  const fs::path base = is_folder(root / description.path) ? root / description.path : resolve(description.path, root);
  return is_folder(base) ? base.lexically_normal() : root;
}

void add_described_parts(Layout& layout, const Description& description, const fs::path& root) {
  const fs::path base = base_of(description, root);
  std::unordered_set<std::string> taken;
  bool lacks_training_images = false;
  for (const auto& [split, written] : description.sources) {
    if (trimmed(written).empty()) continue;
    fs::path source = resolve(written, base);
    if (source.empty()) source = resolve(written, root);
    if (source.empty() || lies_above(source, base)) {
      // Not always a fault: Roboflow names splits that it did not export.
      layout.warnings.push_back(
          fmt::format("{}: the {} split's \"{}\" was not found in {}.\nCorrect the path, or remove it.",
                      layout.names_file.string(), split_name(split), excerpt(written), base.string()));
      lacks_training_images |= split == Split::kTrain;
      continue;
    }
    // Some files give the training images as validation's too.
    if (!taken.insert((source / "").lexically_normal().string()).second) continue;
    if (is_folder(source / "images")) source /= "images";
    const bool top = (source / "").lexically_normal() == (root / "").lexically_normal();
    layout.parts.push_back(is_folder(source) ? part_in_folder(split, source, top) : part_in_list(split, source, base));
  }
  if (lacks_training_images && !layout.parts.empty()) throw InputError("{}", layout.warnings[0]);
}

std::vector<Part> usual_parts(const fs::path& root) {
  std::vector<Part> parts;
  for (const fs::path& folder : {root, root / "images"}) {
    if (!is_folder(folder) || !parts.empty()) continue;
    for (const auto& [split, found] : split_folders(folder)) {
      parts.push_back(part_in_folder(split, is_folder(found / "images") ? found / "images" : found));
    }
  }
  for (const std::string_view name : {"images", "obj_train_data", "JPEGImages", "."}) {
    if (parts.empty() && is_folder(root / name))
      parts.push_back(part_in_folder(Split::kNone, root / name, name == "."));
  }
  return parts;
}

// Sets the layout's names, and any parts that a data.yaml gives.
void read_descriptions(Layout& layout, const fs::path& path, const fs::path& root) {
  std::vector<fs::path> files = is_file(path) ? std::vector{path} : list_folder(root);
  std::ranges::stable_partition(files, [](const fs::path& file) { return file.stem() == "data"; });
  for (const fs::path& file : files) {
    const std::optional<Description> description = is_yaml_name(file) ? read_description(file) : std::nullopt;
    if (!description) continue;
    layout = {LabelFormat::kYolo, {}, description->names, file, description->key_point_numbers};
    add_described_parts(layout, *description, root);
    return;
  }
  for (const char* name :
       {"classes.txt", "obj.names", "classes.names", "labels/classes.txt", "images/classes.txt",
        "labels/train/classes.txt", "train/labels/classes.txt", "train/classes.txt", "train/_darknet.labels"}) {
    if (!is_file(root / name)) continue;
    layout = {LabelFormat::kYolo, {}, read_names(root / name), root / name};
    return;
  }
}

// Takes out each image for which `reason` has something to say.
template <typename Reason>
void leave_out_images(Layout& layout, Part& part, const Reason& reason) {
  Part kept{part.split};
  for (size_t i = 0; i < part.files.size(); ++i) {
    if (const char* why = reason(part.files[i])) {
      layout.left_out[fs::path(part.pictures[i]).lexically_normal()] = why;
    } else {
      kept.files.push_back(part.files[i]);
      kept.pictures.push_back(part.pictures[i]);
    }
  }
  part = std::move(kept);
}

// Such as c.jpg and c.png: nothing tells which of them c.txt was drawn on.
void leave_out_namesakes(Layout& layout) {
  std::unordered_map<std::string, fs::path> picture_of_file;
  std::unordered_set<std::string> shared;
  for (const Part& part : layout.parts) {
    for (size_t i = 0; i < part.files.size(); ++i) {
      const fs::path name = fs::path(part.pictures[i]).filename();
      const bool differs = picture_of_file.try_emplace(part.files[i].native(), name).first->second != name;
      if (differs && is_file(part.files[i])) shared.insert(part.files[i].native());
    }
  }
  if (shared.empty()) return;
  for (Part& part : layout.parts) {
    leave_out_images(layout, part, [&](const fs::path& file) {
      return shared.contains(file.native()) ? "they share a name, and so a file of labels, which can be right for only "
                                              "one. Rename or remove the other"
                                            : nullptr;
    });
  }
}

// A few images without a file are YOLO's way to give negatives. Where most have none, the labelling is not done.
void leave_out_unlabelled(Layout& layout, const fs::path& path) {
  std::vector<int64_t> lacking;
  int64_t images = 0;
  for (const Part& part : layout.parts) {
    images += std::ssize(part.files);
    lacking.push_back(std::ssize(part.files) - std::ranges::count_if(part.files, is_file));
  }
  const bool most_of_all = 2 * std::reduce(lacking.begin(), lacking.end()) > images;
  int64_t negatives = 0;
  for (size_t i = 0; i < lacking.size(); ++i) {
    if (!most_of_all && 2 * lacking[i] <= std::ssize(layout.parts[i].files)) {
      negatives += lacking[i];
      continue;
    }
    leave_out_images(layout, layout.parts[i], [](const fs::path& file) {
      return is_file(file) ? nullptr
                           : "like most, they have no file of labels, and seem not to be labelled yet. Give each image "
                             "that has no objects an empty file";
    });
  }
  if (negatives == 0) return;
  layout.notes.push_back(fmt::format("{}: {} of {} images have no file of labels, and count as having no objects.",
                                     path.string(), negatives, images));
}

}  // namespace

std::optional<Layout> yolo_layout(const fs::path& path) {
  const fs::path root = is_file(path) ? path.parent_path() : path;
  Layout layout{LabelFormat::kYolo};
  read_descriptions(layout, path, root);
  if (layout.parts.empty()) layout.parts = usual_parts(root);
  if (std::ranges::none_of(layout.parts, [](const Part& part) { return std::ranges::any_of(part.files, is_file); })) {
    if (layout.warnings.empty()) return {};
    throw InputError("{}", layout.warnings[0]);
  }
  leave_out_unlabelled(layout, path);
  leave_out_namesakes(layout);
  std::erase_if(layout.parts, [](const Part& part) { return part.files.empty(); });
  if (layout.parts.empty()) {
    report_on(layout);
    throw InputError("{}: every image is left out.", path.string());
  }
  if (layout.class_names.empty()) {
    layout.notes.push_back(path.string() +
                           ": found no data.yaml or classes.txt, so classes are named by their numbers.");
  }
  return layout;
}

}  // namespace detr
