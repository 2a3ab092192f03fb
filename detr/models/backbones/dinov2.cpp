#include "detr/models/backbones/dinov2.h"

#include <ATen/Parallel.h>

#include <atomic>
#include <cmath>

#include "detr/models/layers/conv_norm.h"
#include "kernels/twins.h"

namespace detr {
namespace {

// The published positions are those of 518 x 518 pixels.
constexpr int64_t kStoredSide = 37;

constexpr float kDinoEpsilon = 1e-6F;

at::Tensor dino_normed(const at::Tensor& tokens, const TokenNorm& norm) {
  return at::layer_norm(tokens, {tokens.size(2)}, norm.weight, norm.bias, kDinoEpsilon);
}

// [1, 1 + side * side, width], the class token's first, for another grid.
at::Tensor resized_positions(const at::Tensor& positions, int64_t side, at::IntArrayRef grid, bool antialiases) {
  const at::Tensor stored = positions.slice(1, 1).unflatten(1, {side, side}).permute({0, 3, 1, 2});
  const at::Tensor resized = antialiases ? at::_upsample_bicubic2d_aa(stored, grid, /*align_corners=*/false)
                                         : at::upsample_bicubic2d(stored, grid, /*align_corners=*/false);
  return at::cat({positions.slice(1, 0, 1), tokens_of(resized)}, 1);
}

// From [B, 1 + rows * columns, width] to [B * windows * windows, 1 + a window's patches, width].
at::Tensor in_windows(const at::Tensor& tokens, int64_t windows, int64_t rows) {
  const at::Tensor patches = tokens.slice(1, 1)
                                 .reshape({tokens.size(0), windows, rows / windows, windows, -1, tokens.size(2)})
                                 .transpose(2, 3)
                                 .flatten(3, 4)
                                 .flatten(1, 2);
  return at::cat({tokens.slice(1, 0, 1).unsqueeze(1).expand({-1, windows * windows, -1, -1}), patches}, 2)
      .flatten(0, 1);
}

// Back, for the patches alone.
at::Tensor out_of_windows(const at::Tensor& patches, int64_t windows, int64_t rows) {
  return patches.unflatten(1, {rows / windows, -1}).unflatten(0, {-1, windows, windows}).transpose(2, 3).flatten(1, 4);
}

}  // namespace

std::string published_dino(int width) {
  const std::map<int, std::string> sizes = {{384, "small"}, {768, "base"}, {1024, "large"}};
  return sizes.contains(width) ? "hf:facebook/dinov2-" + sizes.at(width) : "";
}

void fit_published_dino(NamedTensors& published, const NamedTensors& own) {
  const std::string filters = "backbone.embeddings.patch_embeddings.projection.weight";
  const std::string positions = "backbone.embeddings.position_embeddings";
  if (!own.contains(filters) || !own.contains(positions)) return;
  const int64_t width = own.at(filters).size(0);
  const auto is_to_fit = [&](const std::string& name, at::IntArrayRef usual) {
    return published.contains(name) && published[name].sizes() == usual && own.at(name).sizes() != usual;
  };
  if (is_to_fit(filters, {width, 3, DinoV2::kPatch, DinoV2::kPatch})) {
    const int64_t patch = own.at(filters).size(2);
    // A filter sums over its pixels, which are now more or fewer.
    published[filters] =
        at::_upsample_bicubic2d_aa(published[filters].to(at::kFloat), {patch, patch}, /*align_corners=*/false) *
        (DinoV2::kPatch * DinoV2::kPatch) / (patch * patch);
  }
  if (is_to_fit(positions, {1, 1 + (kStoredSide * kStoredSide), width})) {
    const int64_t side = std::lround(std::sqrt(own.at(positions).size(1) - 1));
    published[positions] = resized_positions(published[positions].to(at::kFloat), kStoredSide, {side, side}, true);
  }
}

DinoV2::DinoV2(const DinoOptions& options) : options_(options), last_norm_(Scope(*this) / "layernorm", options.width) {
  const int64_t width = options.width;
  const auto small = [](at::IntArrayRef sizes) { return at::empty(sizes).uniform_(-0.03, 0.03); };
  const Scope embeddings = Scope(*this) / "embeddings";
  class_token_ = embeddings.parameter("cls_token", small({1, 1, width}));
  positions_ =
      embeddings.parameter("position_embeddings", small({1, 1 + (options.stored_side * options.stored_side), width}));
  patch_weight_ = (embeddings / "patch_embeddings" / "projection")
                      .parameter("weight", small({width, 3, options.patch, options.patch}));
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
    layers_.back().feed_forward.sliced = options.sliced;
  }
}

at::Tensor DinoV2::positions(int64_t rows, int64_t columns) const {
  const int64_t side = options_.stored_side;
  // Few runtimes of ONNX antialias, so they are spared that where it changes nothing.
  if (options_.antialiases && rows == side && columns == side) return positions_;
  return resized_positions(positions_, side, {rows, columns}, options_.antialiases);
}

at::Tensor DinoV2::first_tokens(const at::Tensor& patches, const at::Tensor& positions) const {
  return at::cat({class_token_.expand({patches.size(0), -1, -1}), tokens_of(patches).to(at::kFloat)}, 1) + positions;
}

int8_kernel::Layer DinoV2::in_int8(const Layer& layer) {
  const auto quantized = [](const at::Tensor& weight, const at::Tensor& bias) {
    return int8_kernel::quantized(weight.contiguous().const_data_ptr<float>(),
                                  bias.contiguous().const_data_ptr<float>(), weight.size(0), weight.size(1));
  };
  const auto after = [&](const TokenNorm& norm, const Dense& dense) {
    return quantized(dense.weight * norm.weight, at::addmv(dense.bias, dense.weight, norm.bias));
  };
  const auto scaled = [&](const Dense& dense, const at::Tensor& scale) {
    return quantized(dense.weight * scale.unsqueeze(1), dense.bias * scale);
  };
  const std::vector<Dense>& in = layer.attention.in;
  const Dense joined(at::cat({in[0].weight, in[1].weight, in[2].weight}),
                     at::cat({in[0].bias, in[1].bias, in[2].bias}));
  return {after(layer.attention_norm, joined), scaled(layer.attention.out, layer.attention_scale),
          after(layer.feed_forward_norm, layer.feed_forward.layers[0]),
          scaled(layer.feed_forward.layers[1], layer.feed_forward_scale)};
}

bool DinoV2::runs_in_int8(const at::Tensor& pixels) {
  return int8_kernel::is_available() && runs_on_cpu(Kernel::kInt8Encoder, pixels);
}

void DinoV2::fold_constants() {
  int8_layers_.clear();
  positions_by_grid_.clear();
}

at::Tensor DinoV2::forward_in_int8(const at::Tensor& pixels) {
  const at::Tensor patches = at::conv2d(pixels, patch_weight_, patch_bias_, options_.patch);
  const at::Tensor tokens = first_tokens(patches, [&] {
    const std::scoped_lock lock(mutex_);
    if (int8_layers_.empty()) std::ranges::transform(layers_, std::back_inserter(int8_layers_), in_int8);
    at::Tensor& kept = positions_by_grid_[{patches.size(2), patches.size(3)}];
    if (!kept.defined()) kept = positions(patches.size(2), patches.size(3));
    return kept;
  }());
  const at::Tensor tapped = at::empty({std::ssize(options_.taps), tokens.size(1), options_.width});
  const auto share_out = [](int64_t count, const std::function<void(int64_t)>& work) {
    std::atomic<int64_t> next{0};
    at::parallel_for(0, count, 1, [&](int64_t, int64_t) {
      for (int64_t task = next++; task < count; task = next++) work(task);
    });
  };
  int8_kernel::encode_cpu({int8_layers_, options_.taps, tokens.size(1), options_.width, kDinoEpsilon,
                           tokens.const_data_ptr<float>(), tapped.data_ptr<float>()},
                          share_out);
  return as_map_like(dino_normed(tapped, last_norm_).slice(1, 1).transpose(0, 1).flatten(1).unsqueeze(0), patches);
}

at::Tensor DinoV2::forward(const at::Tensor& pixels) {
  const at::Tensor patches = at::conv2d(pixels, patch_weight_, patch_bias_, options_.patch);
  const int64_t windows = options_.windows;
  at::Tensor x = first_tokens(patches, positions(patches.size(2), patches.size(3)));
  if (windows > 1) x = in_windows(x, windows, patches.size(2));
  std::vector<at::Tensor> tapped;
  for (int64_t i = 0; i < std::ranges::max(options_.taps); ++i) {
    const Layer& layer = layers_[i];
    at::Tensor normed = dino_normed(x, layer.attention_norm);
    if (windows > 1 && std::ranges::count(options_.taps, i) > 0)
      normed = normed.reshape({pixels.size(0), -1, options_.width});
    x = at::addcmul(x, layer.attention(normed, normed, normed).reshape(x.sizes()), layer.attention_scale);
    x = at::addcmul(x, layer.feed_forward(dino_normed(x, layer.feed_forward_norm)), layer.feed_forward_scale);
    tapped.insert(tapped.end(), std::ranges::count(options_.taps, i + 1), x);
  }
  for (at::Tensor& tokens : tapped) tokens = dino_normed(tokens.slice(1, 1), last_norm_);
  const at::Tensor joined = at::cat(tapped, 2);
  return as_map_like(windows > 1 ? out_of_windows(joined, windows, patches.size(2)) : joined, patches);
}

}  // namespace detr
