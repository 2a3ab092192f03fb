#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Of a square convolution, which is padded to keep its size.
struct ConvSteps {
  int64_t stride = 1, dilation = 1;
};

at::Tensor convolve(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, ConvSteps steps);

// relu(convolve(...) + shortcut), on a GPU in one cuDNN kernel. `bias` gets no gradient; `shortcut` may be undefined.
at::Tensor conv_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, ConvSteps steps,
                     const at::Tensor& shortcut = {});

}  // namespace detr
