#pragma once

#include <cstdint>

namespace detr::norm_relu_kernel {

// Some rows of a channels-last map. The other arrays have a value for each channel.
struct Rows {
  const float* input;
  const float* grad;  // of the result; null in the forward pass
  int64_t count, channels;
  const float* centre;
  const float* scale;  // the result is max((input - centre) * scale + shift, 0)
  const float* shift;
};

// Adds to `sums` [2, channels] those of v and of v * (input - centre). v is the gradient where the result is
// positive, or in the forward pass input - centre.
void add_sums_cpu(const Rows& rows, double* sums);

void forward_cpu(const Rows& rows, float* result);

// Writes v * scale - trend[0] - trend[1] * (input - centre). `trend` is [2, channels].
void backward_cpu(const Rows& rows, const float* trend, float* input_grad);

}  // namespace detr::norm_relu_kernel
