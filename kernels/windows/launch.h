// What the windows' kernel takes: pointers and sizes, no torch. Maps are contiguous [B, H, W, C].
#pragma once

#include <vector>

#include "kernels/sizes.h"

namespace detr::window_kernel {

// How the values under a window become a pixel.
enum class Mixing : uint8_t { kDense, kDepthwise, kMax };

struct Source {
  const float* values;
  int64_t channels;
  float* grad = nullptr;     // or none is wanted
  bool grad_is_new = false;  // it is written, and not added to. Only where windows do not overlap
};

// A patch is the pixels under a window, row by row, each with the channels of all the sources. The result is
// gain * relu(mixed * scale + shift) + bias.
struct Windows {
  Mixing mixing;
  int64_t kernel, stride;
  int64_t height, width, in, out;
  std::vector<Source> sources;
  float* result;
  const float* filters = nullptr;  // [out, patch], but packed for the forward pass; [patch] if depthwise
  const float *scale = nullptr, *shift = nullptr;  // both or neither
  bool relu = false;
  float gain = 1, bias = 0;

  [[nodiscard]] int64_t out_side(int64_t side) const { return divide_up(side, stride); }
  [[nodiscard]] int64_t patch() const { return kernel * kernel * in; }
  [[nodiscard]] int64_t sums_stride() const { return round_up(patch(), kMaxLanes); }
};

struct Backward {
  const float* result_grad;
  float* filter_sums;     // added to: rows of sums_stride, like the filters
  double* gain_and_bias;  // added to
};

// Pixels [first, last) of the result, numbered across the images.
void forward_cpu(const Windows& windows, int64_t first, int64_t last);
void backward_cpu(const Windows& windows, const Backward& args, int64_t first, int64_t last);

}  // namespace detr::window_kernel
