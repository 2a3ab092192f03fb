// What the pooling kernels take: pointers and sizes, no torch. Tensors are [B, H, W, C].
#pragma once

#include <cstdint>

#include "kernels/cuda/stream.h"

namespace detr::pool_kernel {

struct Axis {
  int in, out, window, stride, padding;

  // The inputs [first, end) under output `at`.
  [[nodiscard]] constexpr int first(int at) const { return at * stride < padding ? 0 : (at * stride) - padding; }
  [[nodiscard]] constexpr int end(int at) const {
    const int unclipped = (at * stride) - padding + window;
    return unclipped < in ? unclipped : in;
  }
};

// An image has fewer than 2^31 values.
struct Geometry {
  int64_t batch;
  int channels;
  Axis y, x;

  [[nodiscard]] constexpr int64_t inputs_an_image() const { return int64_t{y.in} * x.in * channels; }
  [[nodiscard]] constexpr int64_t outputs_an_image() const { return int64_t{y.out} * x.out * channels; }
};

struct Forward {
  Geometry geometry;
  const float* input;
  float* result;
  int32_t* winner;  // its place within its image; -1 where the result is 0
};

struct Backward {
  Geometry geometry;
  const float* result_grad;
  const int32_t* winner;
  float* input_grad;
};

// Rows [first, last) of the result, numbered across the batch.
void forward_cpu(const Forward& args, int64_t first, int64_t last);
// Writes rows [first, last) of one image's input_grad.
void backward_cpu(const Backward& args, int64_t image, int first, int last);

void forward_cuda(const Forward& args, CudaStream stream);
// Adds to input_grad.
void backward_cuda(const Backward& args, CudaStream stream);

}  // namespace detr::pool_kernel
