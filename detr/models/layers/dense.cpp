#include "detr/models/layers/dense.h"

#include <cmath>

#include "detr/models/layers/autocast.h"
#include "kernels/layer_norm/layer_norm.h"

namespace detr {

Dense::Dense(Scope scope, int64_t in, int64_t out) {
  const double bound = 1 / std::sqrt(in);
  weight = scope.parameter("weight", at::empty({out, in}).uniform_(-bound, bound));
  bias = scope.parameter("bias", at::empty({out}).uniform_(-bound, bound));
}

at::Tensor Dense::operator()(const at::Tensor& x) const {
  const at::ScalarType type = Autocast::type_for(x);
  return fused_linear(x.to(type), weight.to(type), bias.to(type));
}

Dense& Dense::with_xavier_weights() {
  const double bound = std::sqrt(6 / static_cast<double>(weight.size(0) + weight.size(1)));
  weight.detach().uniform_(-bound, bound);
  return with_bias(0);
}

Dense& Dense::with_zeros() {
  weight.detach().zero_();
  return with_bias(0);
}

Dense& Dense::with_bias(double value) {
  bias.detach().fill_(value);
  return *this;
}

Perceptron::Perceptron(Scope scope, at::IntArrayRef widths) {
  for (int i = 0; i + 1 < std::ssize(widths); ++i) layers.emplace_back(scope / "layers" / i, widths[i], widths[i + 1]);
}

at::Tensor Perceptron::operator()(const at::Tensor& x, double dropout) const {
  const at::ScalarType type = Autocast::type_for(x);
  std::vector<MlpLayer> cast;
  cast.reserve(layers.size());
  for (const Dense& layer : layers) cast.push_back({layer.weight.to(type), layer.bias.to(type)});
  return fused_mlp(x.to(type), cast, {dropout});
}

Perceptron& Perceptron::ending_in_zeros() {
  layers.back().with_zeros();
  return *this;
}

TokenNorm::TokenNorm(Scope scope, int64_t width)
    : weight(scope.parameter("weight", at::ones({width}))), bias(scope.parameter("bias", at::zeros({width}))) {}

at::Tensor TokenNorm::operator()(const at::Tensor& x) const { return fused_layer_norm(x.to(at::kFloat), weight, bias); }

}  // namespace detr
