#include "detr/models/layers/conv_norm.h"

#include <cmath>

#include "detr/models/layers/autocast.h"
#include "detr/models/layers/conv_relu.h"
#include "kernels/convolution/convolution.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/norm_relu/norm_relu.h"

namespace detr {
namespace {

bool is_pointwise(const ConvShape& shape) { return shape.kernel == 1 && shape.stride == 1 && !shape.depthwise; }

at::Tensor mix_channels(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias) {
  return fused_linear(map.permute({0, 2, 3, 1}), weight.flatten(1), bias).permute({0, 3, 1, 2});
}

}  // namespace

struct ConvNorm::BatchNorm : torch::nn::Module {
  BatchNorm(int64_t channels, bool is_frozen) : frozen(is_frozen) {
    const auto add = [&](const char* name, const at::Tensor& value) {
      return frozen ? register_buffer(name, value) : register_parameter(name, value);
    };
    gain = add("weight", at::ones({channels}));
    bias = add("bias", at::zeros({channels}));
    running = {register_buffer("running_mean", at::zeros({channels})),
               register_buffer("running_var", at::ones({channels}))};
  }

  [[nodiscard]] std::pair<at::Tensor, at::Tensor> scale_and_shift() const {
    const at::Tensor scale = gain.detach() * (running.variance + running.epsilon).rsqrt();
    return {scale, bias.detach() - (running.mean * scale)};
  }

  bool frozen;
  at::Tensor gain, bias;
  RunningStatistics running;
  std::pair<at::Tensor, at::Tensor> folded;
};

ConvNorm::ConvNorm(Scope scope, ConvShape shape, Activation activation, ConvNormNames names, bool frozen)
    : shape_(shape), activation_(activation) {
  const int64_t in = shape.depthwise ? 1 : shape.in;
  const double bound = std::sqrt(3 / static_cast<double>(in * shape.kernel * shape.kernel));
  const at::Tensor filters = at::empty({shape.out, shape.kernel, shape.kernel, in}).uniform_(-bound, bound);
  weight_ = (scope / names.conv).parameter("weight", filters.permute({0, 3, 1, 2}).detach());
  norm_ = scope.child(names.norm, std::make_shared<BatchNorm>(shape.out, frozen));
}

void ConvNorm::add_affine(Scope scope) {
  gain_ = scope.parameter("scale", at::ones({1}));
  bias_ = scope.parameter("bias", at::zeros({1}));
}

at::Tensor ConvNorm::convolve(const at::Tensor& map) const {
  const at::Tensor weight = weight_.to(map.dtype());
  if (shape_.depthwise) return at::conv2d(map, weight, {}, shape_.stride, shape_.padding, 1, shape_.out);
  if (is_pointwise(shape_)) return mix_channels(map, weight, {});
  return convolution(map, weight, {{shape_.stride, shape_.stride}, shape_.padding});
}

at::Tensor ConvNorm::operator()(const at::Tensor& map, const at::Tensor& shortcut) const {
  const at::ScalarType type = Autocast::type_for(map);
  const Autocast by_hand(map.device(), at::kFloat);
  const at::Tensor input = map.to(type);
  const AfterNorm after{shortcut, activation_, gain_, bias_};
  if (norm_->is_training() && !norm_->frozen)
    return norm_relu(convolve(input), norm_->gain, norm_->bias, norm_->running, after);

  const auto [scale, shift] = norm_->frozen ? norm_->folded : norm_->scale_and_shift();
  const auto weight_times = [&](const at::Tensor& factors) { return (weight_ * factors.view({-1, 1, 1, 1})).to(type); };
  if (is_pointwise(shape_) && activation_ == Activation::kNone && !shortcut.defined())
    return mix_channels(input, weight_times(scale), shift.to(type));
  // These convolutions finish with a bias and a ReLU for nothing.
  const bool has_epilogue = !shape_.depthwise && (shape_.padding * 2) + 1 == shape_.kernel &&
                            (input.is_cuda() || (shape_.kernel == 3 && (shape_.stride == 1 || shape_.in == 3)));
  if (!has_epilogue || activation_ != Activation::kRelu || gain_.defined()) {
    return constant_norm_relu(convolve(input), scale, shift, after);
  }
  return conv_relu(input, weight_times(scale), shift.to(type), {shape_.stride}, shortcut);
}

void fold_frozen_norms(const torch::nn::Module& module) {
  for (const auto& child : module.modules(/*include_self=*/false)) {
    auto* norm = dynamic_cast<ConvNorm::BatchNorm*>(child.get());
    if (norm != nullptr && norm->frozen) norm->folded = norm->scale_and_shift();
  }
}

}  // namespace detr
