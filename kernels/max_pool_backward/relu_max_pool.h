// Public API.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace detr {

// Each is (height, width). Padding is at most half the window.
struct PoolOptions {
  std::array<int64_t, 2> window, stride, padding{};
};

// max_pool2d(relu(input)) of [B, C, H, W] as one operation. Its backward pass visits only the winners that are
// above 0, and cannot be differentiated again. Of tied values the first wins; a NaN wins over any number.
//
// float32 runs the fused kernel, which works and answers in channels-last layout; other types run the ATen twin.
// On the CPU, results do not depend on the number of threads. A wrong shape or option throws c10::ValueError.
at::Tensor relu_max_pool(const at::Tensor& input, const PoolOptions& options);

// The same in plain ATen.
at::Tensor relu_max_pool_reference(const at::Tensor& input, const PoolOptions& options);

}  // namespace detr
