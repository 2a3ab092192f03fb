#include "detr/models/hybrid/attention_layers.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "detr/models/layers/conv_norm.h"

namespace detr {
namespace {

int64_t points_a_head(const DecoderOptions& options) {
  return std::reduce(options.points.begin(), options.points.end());
}

// [points, 2], filled in place, since a CUDA graph cannot copy from the host.
template <typename ValueOf>
at::Tensor for_each_point(const std::vector<SampledLevel>& levels, int64_t points, const at::Tensor& like,
                          const ValueOf& value_of) {
  at::Tensor values = like.new_empty({points, 2});
  int64_t first = 0;
  for (const SampledLevel& level : levels) {
    const at::Tensor own = values.narrow(0, std::exchange(first, first + level.points), level.points);
    for (const int axis : {0, 1}) own.select(1, axis).fill_(value_of(level, axis));
  }
  return values;
}

}  // namespace

AttentionBlock self_attention_block(Scope layer, int64_t width, int64_t heads, Dropout dropout) {
  const auto in = [&](const char* name) -> Dense {
    return Dense(layer / "self_attn" / name, width, width).with_xavier_weights();
  };
  return {{{in("q_proj"), in("k_proj"), in("v_proj")},
           Dense(layer / "self_attn" / "out_proj", width, width).with_bias(0),
           heads},
          {layer / "self_attn_layer_norm", width, dropout}};
}

FeedForward feed_forward_block(Scope layer, int64_t width, int64_t hidden, Dropout dropout, bool gelu) {
  return {Perceptron({Dense(layer / "fc1", width, hidden), Dense(layer / "fc2", hidden, width)}, gelu),
          {layer / "final_layer_norm", width, dropout}};
}

Memory::Memory(const std::vector<at::Tensor>& maps, const std::vector<int64_t>& points) {
  std::vector<at::Tensor> parts;
  for (const at::Tensor& map : maps) {
    levels.push_back({map.size(2), map.size(3), points.at(parts.size())});
    parts.push_back(tokens_of(map));
  }
  tokens = parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

BoxSampler::BoxSampler(Scope scope, const DecoderOptions& options)
    : options_(options),
      offsets_(Dense(scope / "sampling_offsets", options.width, points_a_head(options) * options.sampling_heads * 2)
                   .with_zeros()),
      weights_(Dense(scope / "attention_weights", options.width, options.sampling_heads * points_a_head(options))
                   .with_zeros()) {
  // At first each head looks along a ray of its own, out to the box's edge.
  auto* offset = offsets_.bias.data_ptr<float>();
  for (int head = 0; head < options.sampling_heads; ++head) {
    const double angle = 2 * std::numbers::pi * head / options.sampling_heads;
    const double longer = std::max(std::abs(std::cos(angle)), std::abs(std::sin(angle)));
    for (const int64_t points : options.points) {
      for (int step = 1; step <= points; ++step) {
        *offset++ = static_cast<float>(step * std::cos(angle) / longer);
        *offset++ = static_cast<float>(step * std::sin(angle) / longer);
      }
    }
  }
}

at::Tensor BoxSampler::operator()(const at::Tensor& queries, const at::Tensor& boxes, const at::Tensor& values,
                                  const std::vector<SampledLevel>& levels) const {
  const int64_t points = points_a_head(options_);
  const at::Tensor reach = for_each_point(levels, points, boxes, [&](const SampledLevel& level, int /*axis*/) {
    return options_.offset_scale / static_cast<double>(level.points);
  });
  const std::vector<at::Tensor> centre_and_size = boxes.unsqueeze(2).unsqueeze(2).chunk(2, -1);
  // Spread over the points first: libtorch is slow where only a last axis of 2 runs on.
  const auto spread = [&](const at::Tensor& pairs) { return pairs.expand({-1, -1, -1, points, -1}).flatten(3); };
  at::Tensor locations = at::addcmul(spread(centre_and_size[0]),
                                     offsets_(queries).to(at::kFloat).unflatten(2, {options_.sampling_heads, -1}),
                                     spread(centre_and_size[1]) * reach.flatten())
                             .unflatten(3, {points, 2});
  if (options_.discrete) {
    const at::Tensor sides = for_each_point(levels, points, boxes, [](const SampledLevel& level, int axis) {
      return axis == 0 ? level.width : level.height;
    });
    locations = ((locations.detach() * sides).add_(0.5).floor_().clamp_min_(0).minimum(sides - 1) + 0.5) / sides;
  }
  const at::Tensor weights = weights_(queries).unflatten(2, {options_.sampling_heads, points}).softmax(-1, at::kFloat);
  return deformable_attention(values.unflatten(2, {options_.sampling_heads, -1}), locations, weights, levels);
}

DeformableLayer::DeformableLayer(Scope scope, const DecoderOptions& options)
    : attention_(self_attention_block(scope, options.width, options.heads, options.attention_dropout)),
      sampler_(scope / "encoder_attn", options),
      value_(Dense(scope / "encoder_attn" / "value_proj", options.width, options.width).with_xavier_weights()),
      out_(Dense(scope / "encoder_attn" / "output_proj", options.width, options.width).with_xavier_weights()),
      residual_(scope / "encoder_attn_layer_norm", options.width, options.attention_dropout),
      feed_forward_(feed_forward_block(scope, options.width, options.feed_forward, options.feed_forward_dropout)) {
  feed_forward_.perceptron.sliced = options.sliced;
}

at::Tensor DeformableLayer::operator()(const Queries& queries, const at::Tensor& positions,
                                       const Memory& memory) const {
  const at::Tensor tokens = attention_(queries.tokens, positions, {.groups = queries.groups});
  const at::Tensor by_image = (tokens + positions).reshape({queries.boxes.size(0), -1, tokens.size(2)});
  const at::Tensor sampled = out_(sampler_(by_image, queries.boxes, value_(memory.tokens), memory.levels));
  return feed_forward_(residual_.leave(tokens, sampled.reshape(tokens.sizes())));
}

at::Tensor logits_of_shares(const at::Tensor& shares) {
  constexpr double kLeast = 1e-5;
  return (shares.clamp(kLeast, 1) / (1 - shares).clamp(kLeast, 1)).log();
}

at::Tensor anchor_boxes(int64_t height, int64_t width, double side, at::Device device) {
  const auto middles = [&](int64_t count) {
    return (at::arange(count, at::device(device).dtype(at::kFloat)) + 0.5) / count;
  };
  const at::Tensor x = middles(width).expand({height, width});
  const at::Tensor sides = at::full_like(x, side);
  return at::stack({x, middles(height).unsqueeze(1).expand_as(x), sides, sides}, 2).flatten(0, 1);
}

}  // namespace detr
