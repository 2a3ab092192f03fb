#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/files.h"

namespace detr {

// Finds the image that an annotation names, even by another machine's path. Safe to use from several threads.
class ImageFinder {
 public:
  // Images are expected in `folders`, and otherwise looked for anywhere under `root`.
  ImageFinder(const std::vector<fs::path>& folders, fs::path root);

  // Each is empty if there is no such image.
  [[nodiscard]] std::string in_expected_folders(std::string name) const;
  [[nodiscard]] std::string find(const std::string& name) const;  // there, or else anywhere
  // By base name, or failing that with another extension. Throws if several fit.
  [[nodiscard]] std::string anywhere(std::string name) const;

 private:
  void build_index() const;

  std::vector<fs::path> folders_;
  fs::path root_;
  mutable std::once_flag indexed_;
  mutable std::unordered_map<std::string, std::vector<std::string>> paths_of_stem_;
};

// The last part of a Unix or Windows path.
std::string base_name(std::string_view path);

}  // namespace detr
