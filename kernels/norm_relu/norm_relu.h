#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/norm_relu/activation.h"

namespace detr {

// A batch norm's statistics for prediction, which training updates in place.
struct RunningStatistics {
  at::Tensor mean, variance;
  double momentum = 0.1;
  double epsilon = 1e-5;
};

// What follows a norm, in this order. Tensors may be undefined.
struct AfterNorm {
  at::Tensor shortcut;  // is added
  Activation activation = Activation::kRelu;
  at::Tensor gain, bias;  // one value each, and both or neither
};

// A batch norm in training, and then ReLU or whatever `after` says, of [B, C, H, W]. In float32 with contiguous
// channels on the CPU, it reads the map twice each way, and keeps only the input.
at::Tensor norm_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                     const RunningStatistics& running, const AfterNorm& after = {});

// The same for a norm that comes to a constant scale and shift of each channel, in one pass each way.
at::Tensor constant_norm_relu(const at::Tensor& input, const at::Tensor& scale, const at::Tensor& shift,
                              const AfterNorm& after = {});

// A group norm, and then ReLU, of tokens [B, N, C].
at::Tensor group_norm_relu(const at::Tensor& tokens, const at::Tensor& weight, const at::Tensor& bias, int64_t groups);

}  // namespace detr
