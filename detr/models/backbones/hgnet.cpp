#include "detr/models/backbones/staged.h"
#include "kernels/shared_gradient.h"
#include "kernels/windows/windows.h"

namespace detr {
namespace {

struct HgNetParts {
  [[nodiscard]] ConvNorm layer(Scope scope, ConvShape shape, Activation activation = Activation::kRelu) const {
    ConvNorm made(scope, shape, activation, {"convolution", "normalization", options.freeze_norms});
    if (options.learned_affine && activation != Activation::kNone) made.add_affine(scope / "lab");
    return made;
  }

  [[nodiscard]] MapLayer stem(Scope scope) const {
    const int64_t inner = options.stem_widths[0];
    const ConvNorm first = layer(scope / "stem1", {3, inner, 3, 2});
    const MapLayer side =
        in_turn({layer(scope / "stem2a", {inner, inner / 2, 2}), layer(scope / "stem2b", {inner / 2, inner, 2})});
    const ConvNorm third = layer(scope / "stem3", {2 * inner, inner, 3, 2});
    const ConvNorm last = layer(scope / "stem4", {inner, options.stem_widths[1]});
    return [=](const at::Tensor& pixels) {
      const at::Tensor x = with_shared_gradient(first(pixels));
      return last(third.of_joined({window_max(x, 2), side(x)}));
    };
  }

  // The last two stages have light layers, whose filters see one channel each.
  [[nodiscard]] MapLayer block(Scope scope, int stage, int64_t in, bool has_shortcut) const {
    const int64_t inner = options.inner_widths[stage];
    const int64_t out = options.widths[stage];
    std::vector<MapLayer> layers;
    for (int i = 0; i < options.layers[stage]; ++i) {
      const Scope own = scope / "layers" / i;
      const int64_t before = i == 0 ? in : inner;
      layers.push_back(stage < 2 ? layer(own, {before, inner, 3})
                                 : in_turn({layer(own / "conv1", {before, inner}, Activation::kNone),
                                            layer(own / "conv2", {inner, inner, 5, 1, /*depthwise=*/true})}));
    }
    const ConvNorm squeeze = layer(scope / "aggregation" / 0, {in + (options.layers[stage] * inner), out / 2});
    const ConvNorm widen = layer(scope / "aggregation" / 1, {out / 2, out});
    return [=](const at::Tensor& x) {
      std::vector<at::Tensor> maps = {with_shared_gradient(x)};
      for (const MapLayer& next : layers) maps.push_back(with_shared_gradient(next(maps.back())));
      const at::Tensor squeezed = widen(squeeze.of_joined(maps));
      return has_shortcut ? x + squeezed : squeezed;
    };
  }

  HgNetOptions options;
};

}  // namespace

std::shared_ptr<BackboneModule> make_hgnet(const HgNetOptions& options) {
  auto made = std::make_shared<StagedBackbone>();
  const HgNetParts parts{options};
  made->stem = parts.stem(Scope(*made) / "model" / "embedder");
  made->widths = options.widths;
  int64_t in = options.stem_widths[1];
  for (int stage = 0; stage < 4; ++stage) {
    const Scope scope = Scope(*made) / "model" / "encoder" / "stages" / stage;
    std::vector<MapLayer> layers;
    if (stage > 0)
      layers.emplace_back(parts.layer(scope / "downsample", {in, in, 3, 2, /*depthwise=*/true}, Activation::kNone));
    for (int i = 0; i < options.depths[stage]; ++i)
      layers.push_back(parts.block(scope / "blocks" / i, stage, std::exchange(in, options.widths[stage]), i > 0));
    made->stages.push_back(in_turn(layers));
  }
  return made;
}

}  // namespace detr
