#include "base/cpu_quota.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace detr {
namespace {

// Version 2 of control groups has one file, and version 1 two. Without a limit they hold "max" and -1.
double cores_of_group(const std::filesystem::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::ceil(quota / period) : INFINITY;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  double cores = INFINITY;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is NUMBER:CONTROLLERS:PATH, and the controllers name the folder. A parent's limit holds for its children.
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& step : std::filesystem::path(path)) {
      cores = std::min(cores, cores_of_group(folder /= step.relative_path()));
    }
  }
  return std::isfinite(cores) ? std::optional(static_cast<int>(cores)) : std::nullopt;
}

}  // namespace detr
