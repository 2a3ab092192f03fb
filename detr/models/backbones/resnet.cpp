#include "detr/models/backbones/resnet.h"

#include <cmath>

#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/layers/autocast.h"
#include "kernels/max_pool_backward/relu_max_pool.h"

namespace detr {
namespace {

constexpr double kNormEpsilon = 1e-5;
constexpr int64_t kStemChannels = 64;

at::Tensor random_filters(int64_t in, int64_t out, int64_t kernel) {
  const double deviation = std::sqrt(2 / static_cast<double>(out * kernel * kernel));
  return at::empty({out, kernel, kernel, in}).normal_(0, deviation).permute({0, 3, 1, 2}).detach();
}

}  // namespace

ResNet::ConvNorm::ConvNorm(Scope conv, Scope norm, std::array<int64_t, 3> in_out_kernel, ConvSteps chosen, bool trains)
    : steps(chosen),
      weight(conv.parameter("weight", std::apply(random_filters, in_out_kernel), trains)),
      gain(norm.buffer("weight", at::ones({weight.size(0)}))),
      bias(norm.buffer("bias", at::zeros_like(gain))),
      mean(norm.buffer("running_mean", at::zeros_like(gain))),
      variance(norm.buffer("running_var", at::ones_like(gain))) {}

void ResNet::ConvNorm::fold() {
  scale = gain * (variance + kNormEpsilon).rsqrt();
  shift = bias - (mean * scale);
}

at::Tensor ResNet::ConvNorm::folded_weight(at::ScalarType type) const {
  return (weight * scale.view({-1, 1, 1, 1})).to(type);
}

ResNet::ResNet(std::string_view name, bool dilation)
    : stem_(body() / "conv1", body() / "bn1", {3, kStemChannels, 7}, {2}, false) {
  const bool bottleneck = name == "resnet50" || name == "resnet101";
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t spread = dilation && stage == 3 ? 2 : 1;
    for (int i = 0; i < resnet_depths(name).at(stage); ++i) {
      const ConvSteps first = i > 0 ? ConvSteps{1, spread} : ConvSteps{stage == 0 ? 1 : 2 / spread, 1};
      add_block(body() / ("layer" + std::to_string(stage + 1)) / i, stage, bottleneck, first, spread);
    }
    blocks_.back().ends_stage = true;
  }
}

// `first` is for the block's first 3 x 3 convolution, and `dilation` for any second.
void ResNet::add_block(Scope scope, int stage, bool bottleneck, ConvSteps first, int64_t dilation) {
  const int64_t in = blocks_.empty() ? kStemChannels : channels();
  const int64_t width = kStemChannels << stage;
  const int64_t out = bottleneck ? 4 * width : width;
  Block& block = blocks_.emplace_back();
  const auto add = [&](std::array<int64_t, 3> shape, ConvSteps steps) {
    const std::string number = std::to_string(block.path.size() + 1);
    block.path.emplace_back(scope / ("conv" + number), scope / ("bn" + number), shape, steps, stage > 0);
  };
  if (bottleneck) {
    add({in, width, 1}, {});
    add({width, width, 3}, first);
    add({width, out, 1}, {});
  } else {
    add({in, width, 3}, first);
    add({width, out, 3}, {1, dilation});
  }
  if (in != out) {
    block.shortcut =
        ConvNorm(scope / "downsample" / 0, scope / "downsample" / 1, {in, out, 1}, {first.stride}, stage > 0);
  }
}

void ResNet::fold_constants() {
  stem_.fold();
  for (Block& block : blocks_) {
    for (ConvNorm& layer : block.path) layer.fold();
    std::optional<ConvNorm>& shortcut = block.shortcut;
    if (!shortcut) continue;
    shortcut->fold();
    block.path.back().shift += shortcut->shift;  // saves a pass over the shortcut
  }
}

std::vector<int64_t> ResNet::scale_channels() const {
  std::vector<int64_t> widths;
  for (const Block& block : blocks_) {
    if (block.ends_stage) widths.push_back(block.channels());
  }
  return widths;
}

std::vector<at::Tensor> ResNet::forward_scales(const at::Tensor& pixels) {
  const at::ScalarType type = Autocast::type_for(pixels);
  const Autocast by_hand(pixels.device(), at::kFloat);
  const at::Tensor images = pixels.to(type).contiguous(at::MemoryFormat::ChannelsLast);
  const at::Tensor weight = stem_.folded_weight(type);
  // cuDNN adds the bias for nothing only along with a ReLU, and the fused pooling is float32's.
  at::Tensor x = type == at::kFloat
                     ? relu_max_pool(convolve(images, weight, stem_.shift, stem_.steps), {{3, 3}, {2, 2}, {1, 1}})
                     : at::max_pool2d(conv_relu(images, weight, stem_.shift.to(type), stem_.steps), 3, 2, 1);
  std::vector<at::Tensor> scales;
  for (const auto& [path, projection, ends_stage] : blocks_) {
    const at::Tensor shortcut = projection ? convolve(x, projection->folded_weight(type), {}, projection->steps) : x;
    for (const ConvNorm& layer : path) {
      x = conv_relu(x, layer.folded_weight(type), layer.shift.to(type), layer.steps,
                    &layer == &path.back() ? shortcut : at::Tensor());
    }
    if (ends_stage) scales.push_back(x);
  }
  return scales;
}

}  // namespace detr
