#include "data/annotations/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "base/unfinished.h"
#include "data/annotations/yolo.h"
#include "data/images/image.h"

namespace detr {
namespace {

// A folder of more has a file for each image.
constexpr size_t kMostExports = 100;

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files = list_folder(folder);
  // Label Studio writes notes.json beside its YOLO labels.
  std::erase_if(files, [&](const fs::path& file) {
    return extension_of(file) != extension || file.native().ends_with("/notes.json");
  });
  return files;
}

// Its folder of annotations, if that holds any such file, and else `folder` itself.
fs::path annotations_folder(const fs::path& folder, std::string_view extension) {
  const auto is_such = [&](const fs::path& file) { return extension_of(file) == extension; };
  for (const char* name : {"Annotations", "annotations"}) {
    if (is_folder(folder / name) && std::ranges::any_of(list_tree(folder / name), is_such)) return folder / name;
  }
  return folder;
}

std::vector<fs::path> json_files(const fs::path& folder) {
  return files_in(annotations_folder(folder, ".json"), ".json");
}

// VOC's or LabelMe's, in subfolders too. An XML file in the folder itself is taken on trust, so that a broken one is
// named.
std::vector<fs::path> per_image_files(const fs::path& folder, LabelFormat format) {
  const bool voc = format == LabelFormat::kVoc;
  std::vector<fs::path> files = list_tree(folder);
  const size_t direct = (folder / "").native().size();
  std::erase_if(files, [&](const fs::path& file) {
    if (extension_of(file) != (voc ? ".xml" : ".json")) return true;
    return (!voc || file.native().find('/', direct) != std::string::npos) && label_format_of(file) != format;
  });
  return files;
}

// "instances_val2017" has the words "instances" and "val2017".
std::vector<std::string> words_of(const fs::path& file) {
  const std::string stem = file.stem().string();
  const std::vector<std::string_view> words = split(stem, "_-. ");
  return {words.begin(), words.end()};
}

Split split_in_name(const fs::path& file) {
  for (const std::string& word : words_of(file)) {
    if (const std::optional<Split> split = parse_split(word)) return *split;
  }
  return Split::kNone;
}

// The likeliest folders first.
ImagePlaces image_places(const fs::path& root, const fs::path& annotation) {
  const fs::path beside = annotation.parent_path();
  std::vector<std::string> splits = words_of(annotation);
  splits.push_back(beside.filename().string());
  ImagePlaces places{.folders = {beside}, .root = root};
  for (const std::string& word : splits) {
    if (parse_split(word)) places.folders.insert(places.folders.end(), {root / word, root / "images" / word});
  }
  const fs::path above = lower_case(beside.filename().string()) == "annotations" ? beside.parent_path() : beside;
  for (const fs::path& folder : {above, root}) {
    places.folders.insert(places.folders.end(), {folder / "images", folder / "JPEGImages", folder});
  }
  return places;
}

// What ImageSets/Main/train.txt and its siblings list, if there are any. CVAT calls its one list default.txt.
std::unordered_map<std::string, Split> read_image_sets(const fs::path& root) {
  const fs::path folder = root / "ImageSets" / "Main";
  std::multimap<int, std::pair<fs::path, Split>> lists;  // a later one overrules
  for (const fs::path& list : is_folder(folder) ? files_in(folder, ".txt") : std::vector<fs::path>()) {
    const std::string name = lower_case(list.stem().string());
    if (name == "default") lists.insert({-2, {list, Split::kNone}});
    if (name == "trainval") lists.insert({-1, {list, Split::kTrain}});
    if (const auto split = parse_split(name)) lists.insert({static_cast<int>(*split) % 3, {list, *split}});
  }
  std::unordered_map<std::string, Split> split_of_name;
  for (const auto& [rank, list] : lists) {
    const std::string text = read_text(list.first);
    for (const std::string_view line : lines_of(text)) {
      std::string name(trimmed(line));
      std::ranges::replace(name, '\\', '/');
      if (is_image_name(name)) name.erase(name.rfind('.'));
      if (!name.empty()) split_of_name[name] = list.second;
    }
  }
  return split_of_name;
}

// Unless `any_depth`, a data set with no folder of annotations must have one of the files at its top.
Layout per_image_layout(const fs::path& root, LabelFormat format, bool any_depth) {
  const std::string_view extension = format == LabelFormat::kVoc ? ".xml" : ".json";
  Layout layout{format};
  const auto add = [&](Split split, const fs::path& folder, std::vector<fs::path> files) {
    if (!files.empty()) layout.parts.push_back({split, std::move(files), image_places(root, folder / ""), {}, folder});
  };
  for (const auto& [split, named] : split_folders(root)) {
    const fs::path folder = annotations_folder(named, extension);
    add(split, folder, per_image_files(folder, format));
  }
  const fs::path folder = annotations_folder(root, extension);
  if (!layout.parts.empty() || (!any_depth && folder == root && files_in(root, extension).empty())) return layout;

  const std::unordered_map<std::string, Split> listed = read_image_sets(root);
  std::map<Split, std::vector<fs::path>> divided;
  for (const fs::path& file : per_image_files(folder, format)) {
    const fs::path name = file.lexically_relative(folder).replace_extension();
    auto entry = listed.find(name.string());
    if (entry == listed.end()) entry = listed.find(name.filename().string());
    if (entry != listed.end()) {
      divided[entry->second].push_back(file);
    } else if (listed.empty()) {
      // Annotations/train/a.xml is in the training split.
      const std::optional<Split> named = parse_split(name.has_parent_path() ? name.begin()->string() : "");
      divided[named.value_or(Split::kNone)].push_back(file);
    } else {
      layout.left_out[file] = "they are in no list of ImageSets/Main";
    }
  }
  for (auto& [split, files] : divided) add(split, folder, std::move(files));
  return layout;
}

// CVAT's XML or Label Studio's JSON: each file is a part.
Layout exports_layout(const fs::path& root, LabelFormat format) {
  const std::string_view extension = format == LabelFormat::kCvat ? ".xml" : ".json";
  std::multimap<Split, fs::path> folders = split_folders(root);
  folders.emplace(Split::kNone, root);
  Layout layout{format};
  for (const auto& [split, folder] : folders) {
    const std::vector<fs::path> files = files_in(annotations_folder(folder, extension), extension);
    if (files.size() > kMostExports) continue;
    for (const fs::path& file : files) {
      if (label_format_of(file) != format) continue;
      layout.parts.push_back({split != Split::kNone ? split : split_in_name(file), {file}, image_places(root, file)});
    }
  }
  if (layout.parts.size() == 1) layout.parts[0].split = Split::kNone;
  return layout;
}

// COCO's own folder also holds captions and key points, and users' folders hold results and settings.
fs::path only_candidate(std::vector<fs::path> files) {
  for (const std::string_view telling : {"instances", "annotations"}) {
    const auto lacks = [&](const fs::path& file) {
      return file.filename().string().find(telling) == std::string::npos;
    };
    if (!std::ranges::all_of(files, lacks)) std::erase_if(files, lacks);
  }
  if (files.size() > 1) {
    throw InputError("{} and {} could each be the annotations.\nName the COCO file itself instead of its folder.",
                     files[0].string(), files[1].string());
  }
  return files[0];
}

// Unless `any_json`, only files that look like COCO's count.
Layout coco_layout(const fs::path& root, bool any_json) {
  const auto files_of = [&](const fs::path& folder) {
    std::vector<fs::path> files = json_files(folder);
    std::erase_if(files,
                  [&](const fs::path& file) { return !any_json && label_format_of(file) != LabelFormat::kCoco; });
    return files;
  };
  Layout layout{LabelFormat::kCoco};
  std::map<Split, std::vector<fs::path>> candidates;
  for (const fs::path& file : files_of(root)) candidates[split_in_name(file)].push_back(file);
  if (candidates.size() == 1 && !candidates.contains(Split::kNone)) {
    // A lone file is the whole data set, whatever it is called.
    candidates = {{Split::kNone, candidates.begin()->second}};
  }
  for (const auto& [split, folder] : split_folders(root)) {
    if (candidates.contains(split)) continue;
    const std::vector<fs::path> files = files_of(folder);
    if (!files.empty()) candidates[split] = files;
  }
  if (candidates.size() > 1 && candidates.contains(Split::kNone)) {
    for (const fs::path& file : candidates[Split::kNone]) layout.left_out[file] = "they name no split, and others do";
    candidates.erase(Split::kNone);
  }
  for (const auto& [split, files] : candidates) {
    const fs::path file = only_candidate(files);
    layout.parts.push_back({split, {file}, image_places(root, file)});
  }
  return layout;
}

Layout layout_of_file(const fs::path& path) {
  const fs::path file = path.has_parent_path() ? path : "." / path;
  const fs::path folder = file.parent_path();
  const std::string folder_name = lower_case(fs::absolute(folder).lexically_normal().filename().string());
  const bool nested = folder_name == "annotations" || parse_split(folder_name).has_value();
  const fs::path root = nested ? (folder / "..").lexically_normal() : folder;
  const LabelFormat usual = extension_of(file) == ".xml" ? LabelFormat::kVoc : LabelFormat::kCoco;
  return {extension_of(file) == ".txt" ? usual : label_format_of(file).value_or(usual),
          {{Split::kNone, {file}, image_places(root, file), {}, folder}}};
}

std::string describe_contents(const fs::path& folder) {
  constexpr size_t kShown = 6;
  const std::vector<fs::path> entries = list_folder(folder);
  if (entries.empty()) return "an empty folder";
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(entries.size(), kShown); ++i) {
    names.push_back(entries[i].filename().string() + (is_folder(entries[i]) ? "/" : ""));
  }
  return fmt::format("{}{}", fmt::join(names, ", "),
                     entries.size() > kShown ? fmt::format(" and {} more", entries.size() - kShown) : "");
}

Layout find_layout(const fs::path& path) {
  if (is_file(path) && is_yaml_name(path)) {
    if (std::optional<Layout> layout = yolo_layout(path.has_parent_path() ? path : "." / path)) return *layout;
    throw InputError("{}: found no images with YOLO labels by this file.\nPut images/ and labels/ beside it.",
                     path.string());
  }
  if (is_file(path)) return layout_of_file(path);
  if (!is_folder(path)) {
    throw InputError("{}: there is no such folder or file.\nGive a data set's folder or a COCO file.", path.string());
  }
  // What is surely labels comes before what only may be.
  const std::array<std::function<Layout()>, 9> attempts = {
      [&] { return exports_layout(path, LabelFormat::kCvat); },
      [&] { return per_image_layout(path, LabelFormat::kVoc, false); },
      [&] { return coco_layout(path, false); },
      [&] { return exports_layout(path, LabelFormat::kLabelStudio); },
      [&] { return per_image_layout(path, LabelFormat::kLabelMe, false); },
      [&] { return yolo_layout(path).value_or(Layout()); },
      [&] { return per_image_layout(path, LabelFormat::kVoc, true); },
      [&] { return per_image_layout(path, LabelFormat::kLabelMe, true); },
      [&] { return coco_layout(path, true); }};
  for (const auto& attempt : attempts) {
    if (Layout layout = attempt(); !layout.parts.empty()) return layout;
  }
  throw InputError(
      "{}: no data set here. Looked for PASCAL VOC and CVAT (*.xml), COCO, LabelMe and Label Studio (*.json),\n"
      "and YOLO (*.txt) files in the folder itself, in train/, val/ and test/, and in annotations/ and labels/.\n"
      "Found {}.",
      path.string(), describe_contents(path));
}

}  // namespace

std::multimap<Split, fs::path> split_folders(const fs::path& root) {
  std::multimap<Split, fs::path> folders;
  for (const fs::path& entry : list_folder(root)) {
    const std::optional<Split> split = parse_split(entry.filename().string());
    if (split && is_folder(entry)) folders.emplace(*split, entry);
  }
  return folders;
}

Layout recognise_layout(const fs::path& path) {
  require_finished(path);
  if (is_folder(path)) {
    for (const auto& [split, folder] : split_folders(path)) require_finished(folder);
  }
  Layout layout = find_layout(path);
  std::string_view checked;
  for (const Part& part : layout.parts) {
    for (const fs::path& file : part.files) {
      const std::string_view folder = std::string_view(file.native()).substr(0, file.native().rfind('/'));
      if (std::exchange(checked, folder) != folder) require_finished(folder);
    }
  }
  return layout;
}

std::string describe_left_out(std::string_view kind, std::string_view reason, const std::vector<fs::path>& files) {
  constexpr size_t kShown = 3;
  std::string text = fmt::format("{} {} files are left out: {}.\n", files.size(), kind, reason);
  for (size_t i = 0; i < std::min(files.size(), kShown); ++i) text += (i > 0 ? ", " : "") + files[i].string();
  return files.size() > kShown ? fmt::format("{} and {} more", text, files.size() - kShown) : text;
}

void report_on(const Layout& layout) {
  for (const std::string& line : layout.notes) note("{}", line);
  for (const std::string& warning : layout.warnings) warn("{}", warning);
  std::map<std::string, std::vector<fs::path>> by_reason;
  for (const auto& [file, reason] : layout.left_out) by_reason[reason].push_back(file);
  for (const auto& [reason, files] : by_reason) {
    warn("{}", describe_left_out(is_image_name(files[0]) ? "image" : "label", reason, files));
  }
}

}  // namespace detr
