#pragma once

#include "base/files.h"

namespace detr {

// One spelling for each file, whether or not it exists.
inline fs::path real_path(const fs::path& path) {
  std::error_code unreachable;
  const fs::path whole = fs::absolute(path.empty() ? "." : path);
  const fs::path real = fs::weakly_canonical(whole, unreachable);
  return unreachable ? whole : real;
}

// The way from a folder to a file, which stays the same when both are moved together.
inline fs::path path_from(const fs::path& folder, const fs::path& file) {
  return real_path(file).lexically_relative(real_path(folder));
}

}  // namespace detr
