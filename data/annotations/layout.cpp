#include "data/annotations/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <unordered_map>

#include "base/text.h"
#include "data/annotations/yolo.h"

namespace detr {
namespace {

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files = list_folder(folder);
  // Label Studio writes notes.json beside its YOLO labels.
  std::erase_if(files, [&](const fs::path& file) {
    return extension_of(file) != extension || file.native().ends_with("/notes.json");
  });
  return files;
}

// The files in `folder`, or if there are none, in its folder of annotations.
std::vector<fs::path> annotation_files(const fs::path& folder, std::string_view extension) {
  for (const char* name : {"Annotations", "annotations"}) {
    if (!is_folder(folder / name)) continue;
    std::vector<fs::path> files = files_in(folder / name, extension);
    if (!files.empty()) return files;
  }
  return files_in(folder, extension);
}

// "instances_val2017" has the words "instances" and "val2017".
std::vector<std::string> words_of(const fs::path& file) {
  std::string stem = file.stem().string();
  std::ranges::replace_if(stem, [](char letter) { return letter == '_' || letter == '-' || letter == '.'; }, ' ');
  std::istringstream stream(stem);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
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

// Divides one folder of XML files by ImageSets/Main/train.txt and its siblings, if there are any.
std::map<Split, std::vector<fs::path>> divide_by_image_sets(const fs::path& root, const std::vector<fs::path>& files) {
  std::unordered_map<std::string, Split> split_of_stem;
  for (const std::string_view name : {"trainval", "test", "train", "val"}) {  // a later list overrules
    const fs::path list = root / "ImageSets" / "Main" / fmt::format("{}.txt", name);
    if (!is_file(list)) continue;
    std::istringstream lines(read_text(list));
    for (std::string line; std::getline(lines, line);) {
      split_of_stem[std::string(trimmed(line))] = parse_split(name).value_or(Split::kTrain);
    }
  }
  std::map<Split, std::vector<fs::path>> divided;
  size_t unlisted = 0;
  for (const fs::path& file : files) {
    const auto entry = split_of_stem.find(file.stem().string());
    if (split_of_stem.empty()) {
      divided[Split::kNone].push_back(file);
    } else if (entry != split_of_stem.end()) {
      divided[entry->second].push_back(file);
    } else {
      ++unlisted;
    }
  }
  if (unlisted > 0)
    warn("{}: {} XML files are in no list of ImageSets/Main, and are left out.", root.string(), unlisted);
  return divided;
}

std::vector<Part> voc_parts(const fs::path& root) {
  std::vector<Part> parts;
  const auto add = [&](Split split, const std::vector<fs::path>& files) {
    if (!files.empty()) parts.push_back({split, files, image_places(root, files[0].parent_path() / "")});
  };
  for (const auto& [split, folder] : split_folders(root)) add(split, annotation_files(folder, ".xml"));
  if (!parts.empty()) return parts;
  for (const auto& [split, files] : divide_by_image_sets(root, annotation_files(root, ".xml"))) add(split, files);
  return parts;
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

std::vector<Part> coco_parts(const fs::path& root) {
  std::map<Split, std::vector<fs::path>> candidates;
  for (const fs::path& file : annotation_files(root, ".json")) candidates[split_in_name(file)].push_back(file);
  if (candidates.size() == 1 && !candidates.contains(Split::kNone)) {
    // A lone file is the whole data set, whatever it is called.
    candidates = {{Split::kNone, candidates.begin()->second}};
  }
  for (const auto& [split, folder] : split_folders(root)) {
    if (candidates.contains(split)) continue;
    const std::vector<fs::path> files = annotation_files(folder, ".json");
    if (!files.empty()) candidates[split] = files;
  }
  if (candidates.size() > 1 && candidates.contains(Split::kNone)) {
    note("{} names no split, and is left out.", candidates[Split::kNone][0].string());
    candidates.erase(Split::kNone);
  }
  std::vector<Part> parts;
  for (const auto& [split, files] : candidates) {
    const fs::path file = only_candidate(files);
    parts.push_back({split, {file}, image_places(root, file)});
  }
  return parts;
}

Layout layout_of_file(const fs::path& path) {
  const fs::path file = path.has_parent_path() ? path : "." / path;
  const fs::path folder = file.parent_path();
  const std::string folder_name = lower_case(fs::absolute(folder).lexically_normal().filename().string());
  const bool nested = folder_name == "annotations" || parse_split(folder_name).has_value();
  const fs::path root = nested ? (folder / "..").lexically_normal() : folder;
  return {extension_of(file) == ".xml" ? Layout::Format::kVoc : Layout::Format::kCoco,
          {{Split::kNone, {file}, image_places(root, file)}}};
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
  if (is_file(path) && is_yaml_name(path)) {
    if (std::optional<Layout> layout = yolo_layout(path.has_parent_path() ? path : "." / path)) return *layout;
    throw InputError("{}: found no images with YOLO labels by this file.\nPut images/ and labels/ beside it.",
                     path.string());
  }
  if (is_file(path)) return layout_of_file(path);
  if (!is_folder(path)) {
    throw InputError("{}: there is no such folder or file.\nGive a data set's folder or a COCO file.", path.string());
  }
  if (std::vector<Part> parts = voc_parts(path); !parts.empty()) return {Layout::Format::kVoc, std::move(parts)};
  if (std::vector<Part> parts = coco_parts(path); !parts.empty()) return {Layout::Format::kCoco, std::move(parts)};
  if (std::optional<Layout> layout = yolo_layout(path)) return std::move(*layout);
  throw InputError(
      "{}: no data set here. Looked for PASCAL VOC (*.xml), COCO (*.json) and YOLO (*.txt) files in the folder "
      "itself,\n"
      "in train/, val/ and test/, and in annotations/ and labels/. Found {}.",
      path.string(), describe_contents(path));
}

}  // namespace detr
