#include "detr/models/hybrid/encoder.h"

namespace detr {
namespace {

// [H * W, C]: sines and cosines of the row, and then of the column.
at::Tensor grid_positions(const at::Tensor& map) {
  constexpr double kLongestPeriod = 10000;
  const at::TensorOptions doubles = map.options().dtype(at::kDouble);
  const int64_t count = map.size(1) / 4;
  const at::Tensor rates = at::pow(kLongestPeriod, at::arange(count, doubles) / -count);
  const auto waves = [&](int64_t side) {
    const at::Tensor angles = at::arange(side, doubles).outer(rates);
    return at::cat({angles.sin(), angles.cos()}, 1).to(at::kFloat);
  };
  return at::cat(at::broadcast_tensors({waves(map.size(2)).unsqueeze(1), waves(map.size(3))}), 2).flatten(0, 1);
}

}  // namespace

MapLayer cross_stage_block(Scope scope, int64_t in, int64_t hidden, int64_t out, int depth) {
  const ConvNorm through(scope / "conv1", {in, hidden}, Activation::kSilu);
  const ConvNorm round(scope / "conv2", {in, hidden}, Activation::kSilu);
  std::vector<std::pair<ConvNorm, ConvNorm>> blocks;
  for (int i = 0; i < depth; ++i) {
    const Scope block = scope / "bottlenecks" / i;
    const ConvNorm wide(block / "conv1", {hidden, hidden, 3}, Activation::kSilu);
    blocks.emplace_back(wide, ConvNorm(block / "conv2", {hidden, hidden}, Activation::kNone));
  }
  std::optional<ConvNorm> last;
  if (hidden != out) last.emplace(scope / "conv3", ConvShape{hidden, out}, Activation::kSilu);
  return [=](const at::Tensor& map) {
    at::Tensor x = through(map);
    for (const auto& [wide, narrow] : blocks) x = wide(x, narrow(x));
    x = x + round(map);
    return last ? (*last)(x) : x;
  };
}

ConvNorm map_projection(Scope scope, int64_t in, int64_t out) {
  return {scope, {in, out}, Activation::kNone, {"0", "1"}};
}

HybridEncoder::HybridEncoder(Scope network, const HybridOptions& options, const std::vector<int64_t>& channels,
                             const EncoderParts& parts) {
  const int64_t width = options.encoder_width;
  for (int i = 0; i < std::ssize(channels); ++i)
    projections_.push_back(map_projection(network / "encoder_input_proj" / i, channels[i], width));
  const Scope scope = network / "encoder";
  for (int i = 0; i < options.encoder_layers; ++i) {
    const Scope layer = scope / "encoder" / 0 / "layers" / i;
    const double dropout = options.decoder.attention_dropout.result;  // here also of the weights, as in transformers
    const AttentionBlock attention = self_attention_block(layer, width, options.encoder_heads, {dropout, dropout});
    layers_.emplace_back(attention, feed_forward_block(layer, width, options.encoder_feed_forward,
                                                       options.decoder.feed_forward_dropout, /*gelu=*/true));
  }
  for (int i = 0; i + 1 < std::ssize(channels); ++i) {
    laterals_.emplace_back(scope / "lateral_convs" / i, ConvShape{width, width}, parts.lateral);
    fusions_down_.push_back(parts.fusion(scope / "fpn_blocks" / i));
  }
  for (int i = 0; i + 1 < std::ssize(channels); ++i) {
    downsamplings_.push_back(parts.downsampling(scope / "downsample_convs" / i));
    fusions_up_.push_back(parts.fusion(scope / "pan_blocks" / i));
  }
}

std::vector<at::Tensor> HybridEncoder::operator()(std::vector<at::Tensor> maps) const {
  for (size_t i = 0; i < maps.size(); ++i) maps[i] = projections_[i](maps[i]);
  const at::Tensor positions = grid_positions(maps.back());
  at::Tensor tokens = tokens_of(maps.back());
  for (const auto& [attend, feed_forward] : layers_) tokens = feed_forward(attend(tokens, positions));
  maps.back() = as_map_like(tokens.to(maps.back().dtype()), maps.back());

  for (size_t step = 0; step + 1 < maps.size(); ++step) {
    at::Tensor& coarse = maps[maps.size() - 1 - step];
    at::Tensor& fine = maps[maps.size() - 2 - step];
    coarse = laterals_[step](coarse);
    const at::Tensor enlarged = at::upsample_nearest2d(coarse, fine.sizes().slice(2)).to(fine.dtype());
    // Its gradient is a slice of the joined map's, for which libtorch takes a slow path.
    if (enlarged.requires_grad())
      enlarged.register_hook([](const at::Tensor& grad) { return grad.contiguous(at::MemoryFormat::ChannelsLast); });
    fine = fusions_down_[step](at::cat({enlarged, fine}, 1));
  }
  for (size_t i = 0; i + 1 < maps.size(); ++i)
    maps[i + 1] = fusions_up_[i](at::cat({downsamplings_[i](maps[i]), maps[i + 1]}, 1));
  return maps;
}

}  // namespace detr
