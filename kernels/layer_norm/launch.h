#pragma once

#include <cstdint>

namespace detr::layer_norm_kernel {

inline constexpr float kEpsilon = 1e-5F;

// Some consecutive rows, whose width is a multiple of kMaxLanes.
struct Rows {
  int64_t count, width;
  const float* input;
  const float* weight;
  float* statistics;  // [count, 2]: each row's mean, and the inverse of its deviation
};

void forward_cpu(const Rows& rows, const float* bias, float* result);

// Adds to `parameter_grads` [2, width], the weight's and the bias's.
void backward_cpu(const Rows& rows, const float* result_grad, float* input_grad, float* parameter_grads);

}  // namespace detr::layer_norm_kernel
