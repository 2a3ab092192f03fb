// Linear layers and layer norms that are registered through a Scope. Products run in autocast's precision.
#pragma once

#include "detr/models/layers/scope.h"
#include "kernels/fused_mlp/fused_mlp.h"

namespace detr {

struct Dense {
  // Starts as nn::Linear does.
  Dense(Scope scope, int64_t in, int64_t out);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& x) const;

  // Other starts.
  Dense& with_xavier_weights();
  Dense& with_zeros();
  Dense& with_bias(double value);

  at::Tensor weight, bias;
};

// With ReLU between its two or three layers.
struct Perceptron {
  explicit Perceptron(std::vector<Dense> given) : layers(std::move(given)) {}
  // As "layers.0" and so on. `widths` has the input's first.
  Perceptron(Scope scope, at::IntArrayRef widths);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& x, double dropout = 0) const;

  // A head that at first changes nothing.
  Perceptron& ending_in_zeros();

  std::vector<Dense> layers;
};

// The result is float32.
struct TokenNorm {
  TokenNorm(Scope scope, int64_t width);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& x) const;

  at::Tensor weight, bias;
};

}  // namespace detr
