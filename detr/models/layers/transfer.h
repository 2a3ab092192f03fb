#pragma once

#include <ATen/ops/empty.h>

#include <algorithm>
#include <vector>

namespace detr {

template <typename T>
at::Tensor to_device(const std::vector<T>& values, at::IntArrayRef sizes, at::Device device) {
  // From pinned memory the copy is queued, and the host goes on.
  const at::Tensor host = at::empty(sizes, at::dtype<T>().pinned_memory(device.is_cuda()));
  std::ranges::copy(values, host.data_ptr<T>());
  return host.to(device, host.scalar_type(), /*non_blocking=*/true);
}

}  // namespace detr
