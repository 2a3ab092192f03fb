#pragma once

#include <filesystem>
#include <optional>

namespace detr {

// The cores' worth of time that this process's control groups allow it, rounded up. A container sees all of its host's
// cores, and threads beyond its quota only wait for each other. `root` is the file system's.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace detr
