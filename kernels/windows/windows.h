// Convolutions and pooling that move more memory than they multiply: narrow, depthwise, or of several maps. Maps are
// [B, C, H, W]. They are padded with zeros to keep their size, after an even window by one more than before it.
#pragma once

#include "kernels/norm_relu/norm_relu.h"

namespace detr {

// As constant_norm_relu takes them.
struct ConstantNorm {
  at::Tensor scale, shift;  // undefined for no norm, and then nothing follows either
  AfterNorm after;
};

// conv2d of the maps' channels side by side, and then the norm. `weight` is [out, in, kernel, kernel], or for one
// map depthwise [in, 1, kernel, kernel]. In float32 on the CPU no joined or padded map is made, nor one before the
// norm.
at::Tensor window_convolution(const std::vector<at::Tensor>& maps, const at::Tensor& weight, int64_t stride,
                              const ConstantNorm& norm = {});

// The largest value under each window, with a stride of 1.
at::Tensor window_max(const at::Tensor& map, int64_t kernel);

}  // namespace detr
