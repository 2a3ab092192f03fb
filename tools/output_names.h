#pragma once

#include <map>
#include <set>

#include "tools/common.h"

namespace detr::cli {

// Names files in a folder after images, so that none replaces another, an input, or what a later call could take for
// one.
class OutputNames {
 public:
  // Makes the folder, and throws unless it can be written. Without a folder, every name is empty.
  OutputNames(fs::path folder, const std::vector<fs::path>& inputs);
  fs::path next(const fs::path& image, const std::string& ending);

 private:
  fs::path folder_;
  std::set<fs::path> taken_;
  std::map<std::string, int> numbers_;
};

// For each image, where its picture goes.
std::vector<fs::path> name_drawings(const fs::path& folder, const std::vector<fs::path>& images);

}  // namespace detr::cli
