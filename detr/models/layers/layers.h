// Small pieces that the axial model's parts share.
#pragma once

#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

#include "kernels/fused_mlp/module.h"
#include "kernels/layer_norm/layer_norm.h"

namespace detr {

namespace nn = torch::nn;

// A class's first score is about 0.02, so that thousands of empty queries do not swamp the first steps.
inline constexpr double kFirstClassLogit = -4;

// nn::Linear, through our kernel.
struct FusedLinearImpl : nn::Module {
  FusedLinearImpl(int64_t in, int64_t out) {
    const nn::Linear start(in, out);
    weight = register_parameter("weight", start->weight);
    bias = register_parameter("bias", start->bias);
  }

  [[nodiscard]] at::Tensor forward(const at::Tensor& x) const { return fused_linear(x, weight, bias); }

  at::Tensor weight, bias;
};
TORCH_MODULE_IMPL(Linear, FusedLinearImpl);

// nn::LayerNorm, likewise.
struct FusedLayerNormImpl : nn::Module {
  explicit FusedLayerNormImpl(int64_t width)
      : weight(register_parameter("weight", at::ones({width}))), bias(register_parameter("bias", at::zeros({width}))) {}

  [[nodiscard]] at::Tensor forward(const at::Tensor& x) const { return fused_layer_norm(x, weight, bias); }

  at::Tensor weight, bias;
};
TORCH_MODULE(FusedLayerNorm);

// NOLINTNEXTLINE(modernize-return-braced-init-list): the constructor is explicit
inline FusedLayerNorm layer_norm(int64_t width) { return FusedLayerNorm(width); }

inline FusedMlp mlp(int64_t in, int64_t hidden, int64_t out) { return FusedMlp(at::IntArrayRef{in, hidden, out}); }

inline Linear class_layer(int64_t width, int64_t classes) {
  Linear layer(width, classes);
  layer->bias.detach().fill_(kFirstClassLogit);
  return layer;
}

// The centres of `count` equal parts of 0..1.
inline at::Tensor centres(int64_t count, const at::Tensor& like) {
  const double half = 0.5 / static_cast<double>(count);
  return at::linspace(half, 1 - half, count, like.options());
}

}  // namespace detr
