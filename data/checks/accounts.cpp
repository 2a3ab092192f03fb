#include "data/checks/accounts.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "data/images/image.h"

namespace detr {
namespace {

// One spelling for each file, though links and ".." lead to its folder in several ways.
class PathSet {
 public:
  void insert(const fs::path& file) { keys_.insert(key_of(file)); }
  bool contains(const fs::path& file) { return keys_.contains(key_of(file)); }
  [[nodiscard]] size_t size() const { return keys_.size(); }

 private:
  std::string key_of(const fs::path& file) {
    const auto [folder, is_new] = folders_.try_emplace(file.parent_path().string());
    std::error_code ignored;
    if (is_new) folder->second = fs::weakly_canonical(fs::absolute(file).parent_path(), ignored).string();
    return folder->second + '/' + file.filename().string();
  }

  std::map<std::string, std::string> folders_;
  std::unordered_set<std::string> keys_;
};

bool is_unreadable_image(const fs::path& file) {
  constexpr std::array<std::string_view, 9> kEndings = {".avif", ".dng", ".gif", ".heic", ".heif",
                                                        ".jfif", ".jp2", ".jxl", ".mpo"};
  return std::ranges::count(kEndings, extension_of(file)) > 0;
}

std::vector<fs::path> files_to_account_for(const fs::path& path, const Dataset& dataset) {
  if (is_folder(path)) return list_tree(path);
  if (is_yaml_name(path)) return list_tree(path.has_parent_path() ? path.parent_path() : ".");
  std::set<fs::path> folders;
  for (const Sample& sample : dataset.samples) {
    if (!sample.path.empty()) folders.insert(fs::absolute(sample.path).parent_path());
  }
  std::vector<fs::path> files;
  for (const fs::path& folder : folders)
    std::ranges::copy_if(list_folder(folder), std::back_inserter(files), is_image_name);
  return files;
}

std::string why_labels_are_left_out(const fs::path& file, LabelFormat format, const Layout& layout) {
  if (const auto known = layout.left_out.find(file); known != layout.left_out.end()) return known->second;
  if (format == layout.format) return "they are not among the labels of any split";
  return fmt::format("they are {}'s, and the data set is read as {}", format_name(format), format_name(layout.format));
}

struct KnownFiles {
  PathSet images, labels;
  PathSet listed;  // YOLO's images, whether or not their labels could be read
};

KnownFiles known_files(const Layout& layout, const Dataset& usable) {
  KnownFiles known;
  for (const Sample& sample : usable.samples) {
    if (!sample.path.empty()) known.images.insert(sample.path);
  }
  for (const Part& part : layout.parts) {
    for (const std::string& picture : part.pictures) {
      if (!picture.empty()) known.listed.insert(picture);
    }
    for (const fs::path& file : part.files) {
      if (is_file(file)) known.labels.insert(file);
    }
  }
  return known;
}

std::string why_image_is_left_out(const fs::path& image, const Layout& layout, PathSet& listed) {
  if (const auto known = layout.left_out.find(image.lexically_normal()); known != layout.left_out.end())
    return known->second;
  const bool unlisted = layout.format == LabelFormat::kYolo && !listed.contains(image);
  return unlisted ? "they are in no split's folder or list" : "no usable labels name them";
}

}  // namespace

void account_for_files(const fs::path& path, const Layout& layout, CheckedDataset& checked) {
  auto [images, labels, listed] = known_files(layout, checked.usable);
  checked.image_files.used = images.size();
  checked.label_files.used = labels.size();

  for (const fs::path& file : files_to_account_for(path, checked.usable)) {
    if (images.contains(file) || labels.contains(file)) continue;
    if (is_unreadable_image(file)) {
      checked.image_files.left_out["they are not JPEG, PNG, TIFF, WebP or BMP by their names"].push_back(file);
    } else if (is_image_name(file)) {
      if (!is_drawing(file)) checked.image_files.left_out[why_image_is_left_out(file, layout, listed)].push_back(file);
    } else if (const std::optional<LabelFormat> format = label_format_of(file); format && !is_converted_coco(file)) {
      checked.label_files.left_out[why_labels_are_left_out(file, *format, layout)].push_back(file);
    }
  }
  for (const auto& [kind, account] : {std::pair("image", &checked.image_files), {"label", &checked.label_files}}) {
    for (const auto& [reason, files] : account->left_out) {
      checked.warnings.push_back(describe_left_out(kind, reason, files));
    }
  }
}

}  // namespace detr
