// Small pieces that the axial model's parts share.
#pragma once

#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

namespace detr {

namespace nn = torch::nn;

// A class's first score is about 0.02, so that thousands of empty queries do not swamp the first steps.
inline constexpr double kFirstClassLogit = -4;

inline nn::LayerNorm layer_norm(int64_t width) { return nn::LayerNorm(nn::LayerNormOptions({width})); }

inline nn::Linear class_layer(int64_t width, int64_t classes) {
  nn::Linear layer(width, classes);
  layer->bias.detach().fill_(kFirstClassLogit);
  return layer;
}

// Two linear layers with a ReLU between.
struct MlpImpl : nn::Module {
  MlpImpl(int64_t in, int64_t hidden, int64_t out)
      : first(register_module("first", nn::Linear(in, hidden))),
        second(register_module("second", nn::Linear(hidden, out))) {}

  at::Tensor forward(const at::Tensor& x) { return second(first(x).relu()); }

  nn::Linear first, second;
};
TORCH_MODULE(Mlp);

// The centres of `count` equal parts of 0..1.
inline at::Tensor centres(int64_t count, const at::Tensor& like) {
  const double half = 0.5 / static_cast<double>(count);
  return at::linspace(half, 1 - half, count, like.options());
}

}  // namespace detr
