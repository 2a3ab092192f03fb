#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// A batch norm's statistics for prediction, which training updates in place.
struct RunningStatistics {
  at::Tensor mean, variance;
  double momentum = 0.1;
  double epsilon = 1e-5;
};

// A batch norm in training, and then ReLU, of [B, C, H, W]. In float32 with contiguous channels on the CPU, it reads
// the map twice each way, and keeps only the input.
at::Tensor norm_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                     const RunningStatistics& running);

// A group norm, and then ReLU, of tokens [B, N, C].
at::Tensor group_norm_relu(const at::Tensor& tokens, const at::Tensor& weight, const at::Tensor& bias, int64_t groups);

}  // namespace detr
