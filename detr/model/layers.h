// Small pieces that the axial model's parts share.
#pragma once

#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

#include "kernels/fused_mlp/module.h"

namespace detr {

namespace nn = torch::nn;

// A class's first score is about 0.02, so that thousands of empty queries do not swamp the first steps.
inline constexpr double kFirstClassLogit = -4;

inline nn::LayerNorm layer_norm(int64_t width) { return nn::LayerNorm(nn::LayerNormOptions({width})); }

inline FusedMlp mlp(int64_t in, int64_t hidden, int64_t out) { return FusedMlp(at::IntArrayRef{in, hidden, out}); }

inline nn::Linear class_layer(int64_t width, int64_t classes) {
  nn::Linear layer(width, classes);
  layer->bias.detach().fill_(kFirstClassLogit);
  return layer;
}

// The centres of `count` equal parts of 0..1.
inline at::Tensor centres(int64_t count, const at::Tensor& like) {
  const double half = 0.5 / static_cast<double>(count);
  return at::linspace(half, 1 - half, count, like.options());
}

}  // namespace detr
