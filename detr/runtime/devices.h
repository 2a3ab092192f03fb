// Which device a command runs on.
#pragma once

#include <mutex>
#include <string>
#include <vector>

namespace detr {

// "cpu" or "cuda:N" for what the user asked; empty asks for a GPU if there is one that is new enough.
// Of several processes on a host, each takes its own, unless a GPU is named.
std::string choose_device(const std::string& wanted, int local_rank = 0);

// Makes those choices among GPUs of the given compute capabilities, as in 75 for 7.5.
class DeviceChooser {
 public:
  explicit DeviceChooser(std::vector<int> capabilities) : capabilities_(std::move(capabilities)) {}

  std::string choose(const std::string& wanted, int local_rank = 0);

 private:
  [[nodiscard]] std::string named(const std::string& wanted, double index) const;

  std::vector<int> capabilities_;
  std::once_flag warned_;
};

}  // namespace detr
