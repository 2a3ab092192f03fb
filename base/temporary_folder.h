#pragma once

#include <cerrno>
#include <cstdlib>

#include "base/files.h"
#include "base/messages.h"

namespace detr {

// A new folder that is removed, with all that it holds, when this goes.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = (fs::temp_directory_path() / "detr-XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr) {
      throw InputError("{}: cannot make the folder: {}.\nSet TMPDIR to one that can be written.", pattern,
                       std::generic_category().message(errno));
    }
    path_ = pattern;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace detr
