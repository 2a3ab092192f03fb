#include "detr/runtime/devices.h"

#include <ATen/detail/CUDAHooksInterface.h>

#include "base/messages.h"
#include "base/text.h"
#include "detr/process.h"

namespace detr {

bool is_device(const std::string& value) {
  constexpr std::string_view kNumbered = "cuda:";
  return value == "cpu" || value == "cuda" ||
         (value.starts_with(kNumbered) && value.size() > kNumbered.size() &&
          value.find_first_not_of("0123456789", kNumbered.size()) == std::string::npos);
}

std::string choose_device(const std::string& wanted) {
  if (wanted == "cpu") return wanted;
  if (!wanted.empty() && !is_device(wanted))
    throw InputError("expected the device cpu, cuda or cuda:N, found \"{}\".", wanted);
  const int gpus = static_cast<uint8_t>(at::detail::getCUDAHooks().deviceCount());
  if (wanted.empty()) return gpus > 0 ? "cuda:0" : "cpu";
  const double index = wanted == "cuda" ? 0 : parse_number(wanted.substr(wanted.find(':') + 1)).value_or(gpus);
  if (index >= gpus) {
    throw InputError(
        "--device {}: this program sees {} GPUs.\nUse --device cpu, or build on a machine with an "
        "NVIDIA driver, which gives a CUDA libtorch.",
        wanted, gpus);
  }
  return fmt::format("cuda:{}", index);
}

std::string choose_device(const std::string& wanted, int local_rank) {
  std::string device = choose_device(wanted);
  // srun may show each process only its own.
  if (device == "cpu" || wanted.starts_with("cuda:") || at::detail::getCUDAHooks().deviceCount() == 1) return device;
  return choose_device(fmt::format("cuda:{}", local_rank));
}

}  // namespace detr
