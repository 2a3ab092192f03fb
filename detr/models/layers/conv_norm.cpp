#include "detr/models/layers/conv_norm.h"

#include <cmath>

#include "detr/models/layers/autocast.h"
#include "detr/models/layers/conv_relu.h"
#include "detr/runtime/tasks.h"
#include "kernels/frozen_weights.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/sizes.h"
#include "kernels/windows/windows.h"

namespace detr {
namespace {

bool is_pointwise(const ConvShape& shape) { return shape.kernel == 1 && shape.stride == 1 && !shape.depthwise; }

// Otherwise a gain takes a pass of its own, and Winograd's kernel leaves odd widths to libtorch.
bool is_faster_by_windows(const ConvShape& shape, bool has_gain) {
  if (is_pointwise(shape)) return has_gain;
  return shape.kernel == 3 && shape.padding == 1 && shape.dilation == 1 && shape.stride * shape.stride_across == 1 &&
         shape.out % kMaxLanes != 0;
}

ConvolutionOptions options_for(const ConvShape& shape, const at::Tensor& bias, const at::Tensor& shortcut = {}) {
  return {{shape.stride, shape.stride_across}, shape.padding, shape.dilation, bias, shortcut};
}

// With contiguous channels.
at::Tensor first_filters(const ConvShape& shape, FirstFilters kind) {
  const int64_t in = shape.depthwise ? 1 : shape.in;
  const auto root_over = [&](double top, int64_t channels) {
    return std::sqrt(top / static_cast<double>(channels * shape.kernel * shape.kernel));
  };
  at::Tensor filters = at::empty({shape.out, shape.kernel, shape.kernel, in});
  if (kind == FirstFilters::kResNet) return filters.normal_(0, root_over(2, shape.out)).permute({0, 3, 1, 2}).detach();
  const double bound = root_over(kind == FirstFilters::kLeCun ? 3 : 1, in);
  filters.uniform_(-bound, bound);
  if (kind == FirstFilters::kLeCun) return filters.permute({0, 3, 1, 2}).detach();
  return filters.view({shape.out, in, shape.kernel, shape.kernel}).clone(at::MemoryFormat::ChannelsLast);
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
    const at::Tensor scale = FrozenWeights::kept_or_made(
        gain, Derived::kFolded, [&] { return gain.detach() * (running.variance + running.epsilon).rsqrt(); });
    return {scale, FrozenWeights::kept_or_made(bias, Derived::kFolded,
                                               [&] { return bias.detach().addcmul(running.mean, scale, -1); })};
  }

  // When threads train on parts of a batch, the first one's statistics are kept.
  [[nodiscard]] RunningStatistics statistics() const {
    return current_task == 0 ? running : RunningStatistics{at::zeros_like(running.mean), at::ones_like(running.mean)};
  }

  bool frozen;
  at::Tensor gain, bias;
  RunningStatistics running;
  std::pair<at::Tensor, at::Tensor> folded;
};

ConvNorm::ConvNorm(Scope scope, ConvShape shape, Activation activation, const ConvNormStyle& style)
    : shape_(shape),
      activation_(activation),
      weight_((scope / style.conv).parameter("weight", first_filters(shape, style.filters), style.trains)),
      norm_(scope.child(style.norm, std::make_shared<BatchNorm>(shape.out, style.frozen))) {}

ConvNorm ConvNorm::with(Activation activation) const {
  ConvNorm copy = *this;
  copy.activation_ = activation;
  return copy;
}

void ConvNorm::add_affine(Scope scope) {
  gain_ = scope.parameter("scale", at::ones({1}));
  bias_ = scope.parameter("bias", at::zeros({1}));
}

at::Tensor ConvNorm::convolve(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias) const {
  if (is_pointwise(shape_))
    return fused_linear(map.permute({0, 2, 3, 1}), weight.flatten(1), bias).permute({0, 3, 1, 2});
  return convolution(map, weight, options_for(shape_, bias));
}

at::Tensor ConvNorm::of_joined(std::vector<at::Tensor> maps, const at::Tensor& shortcut) const {
  const bool by_windows = shape_.depthwise || shape_.kernel == 2 ||
                          (maps[0].is_cpu() && (maps.size() > 1 || is_faster_by_windows(shape_, gain_.defined())));
  if (!by_windows && maps.size() > 1) maps = {at::cat(maps, 1)};
  const at::ScalarType type = Autocast::type_for(maps[0]);
  const Autocast by_hand(maps[0].device(), at::kFloat);
  for (at::Tensor& map : maps) map = map.to(type);
  const at::Tensor& input = maps[0];
  const AfterNorm after{shortcut, activation_, gain_, bias_};
  if (norm_->is_training() && !norm_->frozen) {
    const at::Tensor weight = weight_.to(type);
    return norm_relu(by_windows ? window_convolution(maps, weight, shape_.stride) : convolve(input, weight),
                     norm_->gain, norm_->bias, norm_->statistics(), after);
  }

  const auto [scale, shift] = norm_->frozen ? norm_->folded : norm_->scale_and_shift();
  if (by_windows) return window_convolution(maps, weight_.to(type), shape_.stride, {scale, shift, after});
  // The norm goes into the weights where the convolution can finish with all that follows.
  const bool relu = activation_ == Activation::kRelu && (input.is_cuda() || !is_pointwise(shape_));
  const bool bare = activation_ == Activation::kNone && !shortcut.defined();
  if (gain_.defined() || (!relu && !bare))
    return constant_norm_relu(convolve(input, weight_.to(type)), scale, shift, after);
  const auto scaled = [&, &factors = scale] { return weight_ * factors.view({-1, 1, 1, 1}); };
  const at::Tensor weight = FrozenWeights::kept_or_made(weight_, Derived::kFolded, scaled).to(type);
  return relu ? conv_relu(input, weight, options_for(shape_, shift.to(type), shortcut))
              : convolve(input, weight, shift.to(type));
}

void fold_frozen_norms(const torch::nn::Module& module) {
  for (const auto& child : module.modules(/*include_self=*/false)) {
    auto* norm = dynamic_cast<ConvNorm::BatchNorm*>(child.get());
    if (norm != nullptr && norm->frozen) norm->folded = norm->scale_and_shift();
  }
}

MapLayer in_turn(std::vector<MapLayer> layers) {
  return [layers = std::move(layers)](at::Tensor map) {
    for (const MapLayer& layer : layers) map = layer(map);
    return map;
  };
}

}  // namespace detr
