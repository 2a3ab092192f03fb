#include "detr/runtime/devices.h"

#include <ATen/detail/CUDAHooksInterface.h>

#include <cmath>

#include "base/messages.h"
#include "base/text.h"
#include "detr/process.h"
#include "kernels/cuda/stream.h"

namespace detr {
namespace {

// CUDA 13 compiles for nothing older.
constexpr int kOldestCapability = 75;

std::string too_old(size_t index, int capability) {
  return fmt::format("GPU {} has compute capability {:.1f}, and this program needs {:.1f} or more", index,
                     capability / 10.0, kOldestCapability / 10.0);
}

std::vector<int> capabilities_of_gpus() {
  std::vector<int> capabilities(static_cast<uint8_t>(at::detail::getCUDAHooks().deviceCount()));
  for (size_t i = 0; i < capabilities.size(); ++i) {
    capabilities[i] = compute_capability({c10::kCUDA, static_cast<c10::DeviceIndex>(i)});
  }
  return capabilities;
}

}  // namespace

std::string choose_device(const std::string& wanted, int local_rank) {
  if (wanted == "cpu") return wanted;  // without starting CUDA
  static DeviceChooser chooser(capabilities_of_gpus());
  return chooser.choose(wanted, local_rank);
}

std::string DeviceChooser::choose(const std::string& wanted, int local_rank) {
  if (!wanted.empty() && !is_device(wanted))
    throw InputError("expected the device cpu, cuda or cuda:N, found \"{}\".", wanted);
  if (wanted == "cpu" || (wanted.empty() && capabilities_.empty())) return "cpu";
  if (wanted.starts_with("cuda:"))
    return named(wanted, parse_number(wanted.substr(wanted.find(':') + 1)).value_or(INFINITY));

  std::vector<int> usable;
  for (int i = 0; i < std::ssize(capabilities_); ++i) {
    if (capabilities_[i] >= kOldestCapability) usable.push_back(i);
  }
  if (usable.empty()) {
    if (!wanted.empty()) return named(wanted, 0);
    std::call_once(warned_, [&] { warn("{}. The CPU is used instead.", too_old(0, capabilities_[0])); });
    return "cpu";
  }
  // srun may show each process only its own.
  if (capabilities_.size() == 1) return "cuda:0";
  if (local_rank >= std::ssize(usable)) {
    throw InputError("process {} of this host has no GPU of its own: there are {} to use.\nStart one process a GPU.",
                     local_rank, usable.size());
  }
  return fmt::format("cuda:{}", usable[local_rank]);
}

std::string DeviceChooser::named(const std::string& wanted, double index) const {
  if (index >= static_cast<double>(capabilities_.size())) {
    throw InputError(
        "--device {}: this program sees {} GPUs.\nUse --device cpu, or build on a machine with an "
        "NVIDIA driver, which gives a CUDA libtorch.",
        wanted, capabilities_.size());
  }
  const auto gpu = static_cast<size_t>(index);
  if (capabilities_[gpu] < kOldestCapability)
    throw InputError("--device {}: {}.\nUse --device cpu.", wanted, too_old(gpu, capabilities_[gpu]));
  return fmt::format("cuda:{}", gpu);
}

}  // namespace detr
