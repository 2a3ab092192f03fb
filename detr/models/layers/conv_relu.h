#pragma once

#include "kernels/convolution/convolution.h"

namespace detr {

// `convolution` with its ReLU, on a GPU in one cuDNN kernel. It needs a bias, which gets no gradient.
at::Tensor conv_relu(const at::Tensor& input, const at::Tensor& weight, ConvolutionOptions options);

}  // namespace detr
