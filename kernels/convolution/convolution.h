#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace detr {

struct ConvolutionOptions {
  std::array<int64_t, 2> stride = {1, 1};
  int64_t padding = 0;
  int64_t dilation = 1;
  // Added to the sum, in this order, if they are defined.
  at::Tensor bias, shortcut;
  bool relu = false;
};

// conv2d of [B, in, H, W] and [out, in, kernel, kernel]. In float32 on the CPU, 3 x 3 filters take Winograd's method
// and an image's first filters a direct one. Their result has contiguous channels, and with a stride of {2, 1} it is
// stored as [B, W, H, out].
at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight, const ConvolutionOptions& options);

at::Tensor convolution_reference(const at::Tensor& input, const at::Tensor& weight, const ConvolutionOptions& options);

}  // namespace detr
