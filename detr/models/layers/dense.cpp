#include "detr/models/layers/dense.h"

#include <cmath>

#include "detr/models/layers/autocast.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/layer_norm/layer_norm.h"
#include "kernels/twins.h"

namespace detr {

double xavier_bound(int64_t in, int64_t out) { return std::sqrt(6 / static_cast<double>(in + out)); }

Dense::Dense(Scope scope, int64_t in, int64_t out) : Dense(scope, {out, in}, 1 / std::sqrt(in), 1 / std::sqrt(in)) {}

Dense::Dense(Scope scope, at::IntArrayRef sizes, double weight_bound, double bias_bound, const std::string& prefix)
    : weight(scope.parameter(prefix + "weight", at::empty(sizes).uniform_(-weight_bound, weight_bound))),
      bias(scope.parameter(prefix + "bias", at::empty({sizes[0]}).uniform_(-bias_bound, bias_bound))) {}

at::Tensor Dense::operator()(const at::Tensor& x) const {
  const at::ScalarType type = Autocast::type_for(x);
  return fused_linear(x.to(type), weight.to(type), bias.to(type));
}

Dense& Dense::with_xavier_weights() {
  const double bound = xavier_bound(weight.size(1), weight.size(0));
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
  constexpr int64_t kSlice = 512;
  if (!sliced || layers[0].bias.size(0) <= kSlice || !runs_on_cpu(Kernel::kFusedMlp, x)) return whole(x, dropout);
  const auto weights = layers[0].weight.split(kSlice);
  const auto biases = layers[0].bias.split(kSlice);
  const auto last_weights = layers[1].weight.split(kSlice, 1);
  at::Tensor sum;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Dense last(last_weights[i], i == 0 ? layers[1].bias : at::zeros_like(layers[1].bias));
    const at::Tensor part = Perceptron({Dense(weights[i], biases[i]), last}, gelu).whole(x, dropout);
    sum = i == 0 ? part : sum.add_(part);
  }
  return sum;
}

at::Tensor Perceptron::whole(const at::Tensor& x, double dropout) const {
  if (gelu) return layers[1](at::dropout(at::gelu(layers[0](x)), dropout, /*train=*/true));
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
