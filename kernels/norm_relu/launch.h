#pragma once

#include "kernels/norm_relu/activation.h"

namespace detr::norm_relu_kernel {

// Some rows of a channels-last map. The result is
// gain * activation((input - centre) * scale + shift + shortcut) + bias.
struct Rows {
  const float* input;
  int64_t count, channels;
  const float *centre, *scale, *shift;  // a value for each channel
  Activation activation;
  const float* shortcut = nullptr;
  float gain = 1, bias = 0;

  const float* grad = nullptr;  // of the result; null in the forward pass
  int64_t grad_stride = 0;      // it may be some of a wider map's channels
};

// Adds to `sums` [2, channels] those of v and of v * (input - centre). v is the gradient before the activation, or in
// the forward pass input - centre.
void add_sums_cpu(const Rows& rows, double* sums);

void forward_cpu(const Rows& rows, float* result);

struct Gradients {
  const float* trend;     // [2, channels]
  float* input;           // v * scale - trend[0] - trend[1] * (input - centre)
  float* shortcut;        // or null
  double* gain_and_bias;  // added to; or null
};

void backward_cpu(const Rows& rows, const Gradients& gradients);

}  // namespace detr::norm_relu_kernel
