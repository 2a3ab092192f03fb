#include "data/annotations/image_finder.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/messages.h"
#include "data/images/image.h"

namespace detr {
namespace {

// A COCO file may lie in a home folder, which should not be searched to its depths.
constexpr int kDeepest = 5;

std::string stem_of(const fs::path& name) { return (is_image_name(name) ? name.stem() : name.filename()).string(); }

// Narrows `paths` to those that pass, unless none does.
template <typename Test>
void prefer(std::vector<std::string>& paths, const Test& test) {
  if (std::ranges::any_of(paths, test)) std::erase_if(paths, std::not_fn(test));
}

}  // namespace

std::string base_name(std::string_view path) { return std::string(path.substr(path.find_last_of("/\\") + 1)); }

ImageFinder::ImageFinder(const std::vector<fs::path>& folders, fs::path root) : root_(std::move(root)) {
  std::ranges::copy_if(folders, std::back_inserter(folders_), is_folder);
}

std::string ImageFinder::in_expected_folders(std::string name) const {
  std::ranges::replace(name, '\\', '/');
  for (const fs::path& folder : folders_) {
    if (is_file(folder / name)) return (folder / name).string();
  }
  return {};
}

std::string ImageFinder::find(const std::string& name) const {
  const std::string path = in_expected_folders(name);
  return path.empty() ? anywhere(name) : path;
}

std::string ImageFinder::anywhere(std::string name) const {
  std::call_once(indexed_, [this] { build_index(); });
  std::ranges::replace(name, '\\', '/');
  const fs::path wanted(name);
  const auto entry = paths_of_stem_.find(stem_of(wanted));
  if (entry == paths_of_stem_.end()) return {};

  std::vector<std::string> paths = entry->second;
  // The more of its folders an image shares, the likelier it is.
  fs::path ending;
  for (fs::path above = wanted.parent_path(); above.has_filename(); above = above.parent_path()) {
    ending = ending.empty() ? above.filename() : above.filename() / ending;
    prefer(paths, [&](const fs::path& path) { return path.parent_path().native().ends_with("/" + ending.string()); });
  }
  prefer(paths, [&](const fs::path& path) { return path.filename() == wanted.filename(); });
  for (const fs::path& folder : folders_) {
    prefer(paths, [&](const fs::path& path) { return path == folder / path.filename(); });
  }
  if (paths.size() > 1) {
    std::ranges::sort(paths);
    throw InputError("the image \"{}\" could be {} or {}.\nGive its path from {} in the annotation.", name, paths[0],
                     paths[1], root_.string());
  }
  return paths[0];
}

void ImageFinder::build_index() const {
  constexpr auto kOptions =
      fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(root_, kOptions, error), end; entry != end; entry.increment(error)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden || entry.depth() >= kDeepest) entry.disable_recursion_pending();
    if (!hidden && is_image_name(entry->path()))
      paths_of_stem_[stem_of(entry->path())].push_back(entry->path().string());
  }
}

}  // namespace detr
