#include "detr/models/rfdetr/mask_head.h"

#include <cmath>

namespace detr {

RfMaskHead::RfMaskHead(Scope scope, const MaskHeadOptions& options, int64_t width, int layers)
    : shrink_(options.shrink),
      map_projection_(scope / "spatial_features_proj", {width, width, 1, 1}, 1 / std::sqrt(width), 0),
      norm_(scope / "query_features_block" / "norm_in", width),
      perceptron_({Dense(scope / "query_features_block" / "layers" / 0, width, options.feed_forward),
                   Dense(scope / "query_features_block" / "layers" / 2, options.feed_forward, width)},
                  true),
      // Small, or the first logits would be in the tens.
      projection_(scope / "query_features_proj", {width, width}, 1.0 / static_cast<double>(width), 0),
      bias_(scope.parameter("bias", at::zeros({1}))) {
  for (int i = 0; i < layers; ++i) {
    const Scope block = scope / "blocks" / i;
    const Dense depthwise(block / "dwconv", {width, 1, 3, 3}, 1.0 / 3, 0);
    blocks_.push_back({depthwise.weight, depthwise.bias, {block / "norm", width}, {block / "pwconv1", width, width}});
  }
}

at::Tensor RfMaskHead::enlarged(const at::Tensor& map, const at::Tensor& pixels) const {
  return at::upsample_bilinear2d(map, {pixels.size(2) / shrink_, pixels.size(3) / shrink_}, /*align_corners=*/false);
}

at::Tensor RfMaskHead::refined(const at::Tensor& map, size_t layer) const {
  const Block& block = blocks_.at(layer);
  const int64_t width = map.size(1);
  const at::Tensor near =
      at::conv2d(map, block.filters, block.bias, 1, 1, 1, width).permute({0, 2, 3, 1}).to(at::kFloat);
  return map + at::gelu(block.mix(at::layer_norm(near, {width}, block.norm.weight, block.norm.bias, 1e-6)))
                   .permute({0, 3, 1, 2});
}

at::Tensor RfMaskHead::queries(const at::Tensor& tokens, bool of_layer) const {
  const at::Tensor changed = tokens + perceptron_(norm_(tokens));
  // The projection's weight and bias side by side, and what follows it, as one layer with one more output.
  const at::Tensor both = at::cat({projection_.weight, projection_.bias.unsqueeze(1)}, 1);
  const at::Tensor folded = of_layer
                                ? at::cat({map_projection_.weight.flatten(1), map_projection_.bias.unsqueeze(1)}, 1)
                                      .t()
                                      .mm(both)
                                      .to(at::kFloat)
                                : at::constant_pad_nd(both, {0, 0, 0, 1});
  const int64_t width = tokens.size(-1);
  return Dense(folded.slice(1, 0, width).contiguous(),
               folded.select(1, width) + at::constant_pad_nd(bias_, {width, 0}))(changed);
}

}  // namespace detr
