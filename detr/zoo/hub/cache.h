// One repository in the Hugging Face client's cache, which we share with it: blobs/ETAG holds a file,
// snapshots/COMMIT/NAME links to it, and refs/BRANCH names a commit.
#pragma once

#include <functional>
#include <optional>

#include "base/files.h"

namespace detr::hub {

// The first of these environment variables that is set and not empty, or "".
std::string environment(std::initializer_list<const char*> names);

// HF_HOME, or its default.
fs::path home();

class Cache {
 public:
  explicit Cache(const std::string& repository);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

  // What a branch, tag or commit last meant.
  [[nodiscard]] fs::path snapshot_of(const std::string& revision) const;
  void remember(const std::string& revision, const std::string& commit) const;

  // If the blob is missing, `fetch` completes a partial file, while other processes wait.
  void add(const std::string& commit, const std::string& name, const std::string& etag,
           const std::function<void(const fs::path&)>& fetch) const;

 private:
  fs::path folder_;
};

}  // namespace detr::hub
