#include "detr/models/backbones/dinov2.h"

#include "detr/models/layers/conv_norm.h"

namespace detr {
namespace {

// The published positions are those of 518 x 518 pixels.
constexpr int64_t kStoredSide = 37;

at::Tensor dino_normed(const at::Tensor& tokens, const TokenNorm& norm) {
  return at::layer_norm(tokens, {tokens.size(2)}, norm.weight, norm.bias, 1e-6);
}

}  // namespace

DinoV2::DinoV2(const DinoOptions& options) : options_(options), last_norm_(Scope(*this) / "layernorm", options.width) {
  const int64_t width = options.width;
  const auto small = [](at::IntArrayRef sizes) { return at::empty(sizes).uniform_(-0.03, 0.03); };
  const Scope embeddings = Scope(*this) / "embeddings";
  class_token_ = embeddings.parameter("cls_token", small({1, 1, width}));
  positions_ = embeddings.parameter("position_embeddings", small({1, 1 + (kStoredSide * kStoredSide), width}));
  patch_weight_ =
      (embeddings / "patch_embeddings" / "projection").parameter("weight", small({width, 3, kPatch, kPatch}));
  patch_bias_ = (embeddings / "patch_embeddings" / "projection").parameter("bias", at::zeros({width}));
  for (int i = 0; i < options.layers; ++i) {
    const Scope layer = Scope(*this) / "encoder" / "layer" / i;
    const Scope heads = layer / "attention" / "attention";
    layers_.push_back(
        {{layer / "norm1", width},
         {{{heads / "query", width, width}, {heads / "key", width, width}, {heads / "value", width, width}},
          {layer / "attention" / "output" / "dense", width, width},
          width / kHeadWidth},
         (layer / "layer_scale1").parameter("lambda1", at::ones({width})),
         {layer / "norm2", width},
         Perceptron({Dense(layer / "mlp" / "fc1", width, 4 * width), Dense(layer / "mlp" / "fc2", 4 * width, width)},
                    true),
         (layer / "layer_scale2").parameter("lambda1", at::ones({width}))});
  }
}

at::Tensor DinoV2::positions(int64_t rows, int64_t columns) const {
  const at::Tensor stored = positions_.slice(1, 1).unflatten(1, {kStoredSide, kStoredSide}).permute({0, 3, 1, 2});
  return at::cat(
      {positions_.slice(1, 0, 1), tokens_of(at::upsample_bicubic2d(stored, {rows, columns}, /*align_corners=*/false))},
      1);
}

at::Tensor DinoV2::forward(const at::Tensor& pixels) {
  const at::Tensor patches = at::conv2d(pixels, patch_weight_, patch_bias_, kPatch);
  at::Tensor x = at::cat({class_token_.expand({pixels.size(0), -1, -1}), tokens_of(patches).to(at::kFloat)}, 1) +
                 positions(patches.size(2), patches.size(3));
  std::vector<at::Tensor> tapped;
  for (int64_t i = 0; i < std::ranges::max(options_.taps); ++i) {
    const Layer& layer = layers_[i];
    const at::Tensor normed = dino_normed(x, layer.attention_norm);
    x = at::addcmul(x, layer.attention(normed, normed, normed), layer.attention_scale);
    x = at::addcmul(x, layer.feed_forward(dino_normed(x, layer.feed_forward_norm)), layer.feed_forward_scale);
    tapped.insert(tapped.end(), std::ranges::count(options_.taps, i + 1), x);
  }
  for (at::Tensor& tokens : tapped) tokens = dino_normed(tokens.slice(1, 1), last_norm_);
  return as_map_like(at::cat(tapped, 2), patches);
}

}  // namespace detr
