// Linear layers and layer norms that are registered through a Scope. Products run in autocast's precision.
#pragma once

#include "detr/models/layers/scope.h"

namespace detr {

double xavier_bound(int64_t in, int64_t out);

struct Dense {
  // Starts as nn::Linear does.
  Dense(Scope scope, int64_t in, int64_t out);
  // Starts uniform within those bounds. `prefix` goes before the names "weight" and "bias".
  Dense(Scope scope, at::IntArrayRef sizes, double weight_bound, double bias_bound, const std::string& prefix = "");
  Dense(at::Tensor its_weight, at::Tensor its_bias) : weight(std::move(its_weight)), bias(std::move(its_bias)) {}

  [[nodiscard]] at::Tensor operator()(const at::Tensor& x) const;

  // Other starts.
  Dense& with_xavier_weights();
  Dense& with_zeros();
  Dense& with_bias(double value);

  at::Tensor weight, bias;
};

// With ReLU between its two or three layers, or GELU between two.
struct Perceptron {
  explicit Perceptron(std::vector<Dense> given, bool with_gelu = false) : layers(std::move(given)), gelu(with_gelu) {}
  // As "layers.0" and so on. `widths` has the input's first.
  Perceptron(Scope scope, at::IntArrayRef widths);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& x, double dropout = 0) const;

  // A head that at first changes nothing.
  Perceptron& ending_in_zeros();

  std::vector<Dense> layers;
  bool gelu = false;
  // Of two layers: a CPU takes some hidden units at a time, so that weights too large for the fused kernel suit it.
  bool sliced = false;

 private:
  [[nodiscard]] at::Tensor whole(const at::Tensor& x, double dropout) const;
};

// The result is float32.
struct TokenNorm {
  TokenNorm(Scope scope, int64_t width);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& x) const;

  at::Tensor weight, bias;
};

}  // namespace detr
