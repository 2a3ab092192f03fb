// Where YOLO's tools keep their images, labels and class names.
#include <yaml-cpp/yaml.h>

#include <algorithm>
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

// Nothing if it has no "names", like the other YAML files that lie beside data sets.
std::optional<Description> read_description(const fs::path& file) try {
  const YAML::Node root = YAML::Load(read_text(file, kLargestSmallFile / 32));  // its parser is slow and large
  if (!root.IsMap() || !root["names"]) return {};
  Description description{names_in(root["names"], file)};
  for (const auto& entry : root) {
    const std::optional<Split> split = parse_split(entry.first.Scalar());
    if (split && entry.second.IsScalar()) description.sources.emplace(*split, entry.second.Scalar());
    if (!split || !entry.second.IsSequence()) continue;
    for (const YAML::Node& item : entry.second) description.sources.emplace(*split, item.Scalar());
  }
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
  for (std::string_view end = written; !end.empty(); end.remove_prefix(std::min(end.find('/'), end.size() - 1) + 1)) {
    if (!end.starts_with('/') && !end.starts_with("../") && fs::exists(root / end, ignored)) return root / end;
  }
  return !written.empty() && fs::exists(root / written, ignored) ? root / written : fs::path();
}

// The last "images" of the path becomes "labels", if there is such a folder.
fs::path labels_folder(const fs::path& images) {
  fs::path above = images;
  for (int level = 0; level < 3 && above.has_relative_path(); ++level, above = above.parent_path()) {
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

// Beside the images lie other texts too, such as a README and the class names.
bool holds_labels(const fs::path& file) {
  const std::string start = read_start(file, 32);
  return !start.empty() && start.find_first_not_of("0123456789.-eE \t\r\n") == std::string::npos &&
         start.find('.') != std::string::npos;
}

Part part_in_folder(Split split, const fs::path& images) {
  Part part{split};
  const fs::path labels = labels_folder(images);
  std::unordered_set<std::string> stems;
  for (const fs::path& image : list_folder(images)) {
    if (!is_image_name(image)) continue;
    add_image(part, image, labels);
    stems.insert(image.stem().string());
  }
  for (const fs::path& file : list_folder(labels)) {
    if (extension_of(file) != ".txt" || stems.contains(file.stem().string()) || !holds_labels(file)) continue;
    part.pictures.emplace_back();
    part.files.push_back(file);
  }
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

std::vector<Part> described_parts(const Description& description, const fs::path& root) {
  std::vector<Part> parts;
  std::unordered_set<std::string> taken;
  for (const auto& [split, written] : description.sources) {
    fs::path source = resolve(written, root);
    // Roboflow names splits that it did not export, and some files give the training images as validation's too.
    if (source.empty() || !taken.insert(source.lexically_normal().string()).second) continue;
    if (is_folder(source / "images")) source /= "images";
    parts.push_back(is_folder(source) ? part_in_folder(split, source) : part_in_list(split, source, root));
  }
  return parts;
}

std::vector<Part> usual_parts(const fs::path& root) {
  std::vector<Part> parts;
  for (const fs::path& folder : {root, root / "images"}) {
    if (!is_folder(folder) || !parts.empty()) continue;
    for (const auto& [split, found] : split_folders(folder)) {
      parts.push_back(part_in_folder(split, is_folder(found / "images") ? found / "images" : found));
    }
  }
  for (const char* name : {"images", "obj_train_data", "JPEGImages", "."}) {
    if (parts.empty() && is_folder(root / name)) parts.push_back(part_in_folder(Split::kNone, root / name));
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
    layout = {Layout::Format::kYolo, described_parts(*description, root), description->names, file};
    return;
  }
  for (const char* name :
       {"classes.txt", "obj.names", "classes.names", "labels/classes.txt", "images/classes.txt",
        "labels/train/classes.txt", "train/labels/classes.txt", "train/classes.txt", "train/_darknet.labels"}) {
    if (!is_file(root / name)) continue;
    layout = {Layout::Format::kYolo, {}, read_names(root / name), root / name};
    return;
  }
}

}  // namespace

std::optional<Layout> yolo_layout(const fs::path& path) {
  const fs::path root = is_file(path) ? path.parent_path() : path;
  Layout layout{Layout::Format::kYolo};
  read_descriptions(layout, path, root);
  if (layout.parts.empty()) layout.parts = usual_parts(root);
  std::erase_if(layout.parts, [](const Part& part) { return part.files.empty(); });

  size_t images = 0;
  size_t labelled = 0;
  for (const Part& part : layout.parts) {
    images += part.files.size();
    labelled += std::ranges::count_if(part.files, is_file);
  }
  if (labelled == 0) return {};
  if (labelled < images) {
    note("{}: {} of {} images have no file of labels, and count as having no objects.", path.string(),
         images - labelled, images);
  }
  if (layout.class_names.empty()) {
    note("{}: found no data.yaml or classes.txt, so classes are named by their numbers.", path.string());
  }
  return layout;
}

}  // namespace detr
