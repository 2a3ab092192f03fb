// What the LinearMax kernels take: pointers and sizes, no torch.
#pragma once

#include <cstdint>

#include "kernels/cuda/stream.h"

namespace detr::linear_max_kernel {

// Where the points of [batch, sets, N, in] lie; `in` is contiguous. Sets are numbered across the batch.
// With a set_stride of 0, the sets of an item share its points.
struct Layout {
  int64_t sets_per_item, item_stride, set_stride, point_stride;

  [[nodiscard]] constexpr int64_t offset(int64_t set) const {
    return (set / sets_per_item * item_stride) + (set % sets_per_item * set_stride);
  }
};

struct Sizes {
  int64_t points, in, out;
};

struct Forward {
  Sizes sizes;
  const float* points;
  Layout layout;
  const float* weight;  // [in, out padded to kMaxLanes]
  const float* bias;    // [out], or null
  const bool* mask;     // [sets, N], or null
  float* result;        // [sets, out]
  int32_t* winner;      // [sets, out]; -1 for an empty set
};

struct Backward {
  Sizes sizes;
  const float* points;
  Layout layout;
  const float* weight;       // [out, in padded to kMaxLanes]
  const float* result_grad;  // [sets, out]
  const int32_t* winner;     // [sets, out]
  float* points_grad;        // written whole, or null
  Layout grad_layout;
  float* weight_grad;  // [out, in padded to kMaxLanes], added to
  float* bias_grad;    // [out], added to
};

// Each handles the sets [first, last).
void forward_cpu(const Forward& args, int64_t first, int64_t last);
// Sets that share their points must be handled by one call.
void backward_cpu(const Backward& args, int64_t first, int64_t last);

// LinearMax and the mean of each line of a contiguous map. The channels and outputs are multiples of kMaxLanes.
struct Lines {
  Sizes sizes;
  int64_t lines;        // in an image
  const float* map;     // [images, lines, points, in]
  const float* hint;    // [images, points, in]; unless it is null, the points are relu(map + hint)
  const float* weight;  // [in, out] forward, and [out, in] backward
  int32_t* winner;      // [images, lines, out]
};

struct LineGradients {
  const float* result;  // [images, lines, out + in]
  float* map;
  bool adds_to_map;             // or else writes it
  float *hint, *weight, *bias;  // of one image; added to
};

// Lines are numbered across the images.
void pool_lines_cpu(const Lines& args, const float* bias, float* result, int64_t first, int64_t last);
void pool_lines_backward_cpu(const Lines& args, const LineGradients& grads, int64_t image);

void forward_cuda(const Forward& args, int64_t sets, CudaStream stream);
// Adds to points_grad, and writes `parts` partial sums of weight_grad and of bias_grad, one after another.
void backward_cuda(const Backward& args, int64_t sets, int64_t parts, CudaStream stream);

}  // namespace detr::linear_max_kernel
