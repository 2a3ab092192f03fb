#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/backbones/staged.h"
#include "detr/models/layers/autocast.h"
#include "kernels/max_pool_backward/relu_max_pool.h"

namespace detr {
namespace {

constexpr PoolOptions kStemPool{{3, 3}, {2, 2}, {1, 1}};

struct ResidualBlock {
  at::Tensor operator()(at::Tensor x) const {
    at::Tensor shortcut = averages ? at::avg_pool2d(x, 2, 2, 0, /*ceil_mode=*/true) : x;
    if (projection) shortcut = (*projection)(shortcut);
    for (const ConvNorm& layer : path) x = layer(x, &layer == &path.back() ? shortcut : at::Tensor());
    return x;
  }

  std::vector<ConvNorm> path;
  std::optional<ConvNorm> projection;
  bool averages = false;
};

// `shape` is the whole block's, with the dilation of its first 3 x 3 convolution; `dilation` is that of any second.
std::vector<ConvShape> residual_path(const ConvShape& shape, bool bottleneck, int64_t dilation = 1) {
  if (!bottleneck) return {shape, {shape.out, shape.out, 3, 1, false, dilation}};
  const int64_t inner = shape.out / 4;
  return {{shape.in, inner}, {inner, inner, 3, shape.stride, false, shape.dilation}, {inner, shape.out}};
}

ResidualBlock resnet_block(Scope scope, const ConvShape& shape, bool bottleneck, int64_t dilation, bool trains) {
  ResidualBlock block;
  for (const ConvShape& layer : residual_path(shape, bottleneck, dilation)) {
    const std::string number = std::to_string(block.path.size() + 1);
    block.path.emplace_back(scope, layer, Activation::kRelu,
                            ConvNormStyle{"conv" + number, "bn" + number, true, FirstFilters::kResNet, trains});
  }
  if (shape.in == shape.out) return block;
  block.projection = ConvNorm(scope / "downsample", {shape.in, shape.out, 1, shape.stride}, Activation::kNone,
                              {"0", "1", true, FirstFilters::kResNet, trains});
  return block;
}

ResidualBlock vd_block(Scope scope, const ConvShape& shape, bool bottleneck, bool is_first,
                       const ConvNormStyle& style) {
  ResidualBlock block{.averages = bottleneck ? shape.stride == 2 : shape.in != shape.out};
  if (shape.in != shape.out || shape.stride == 2 || (is_first && !bottleneck)) {
    block.projection = ConvNorm(block.averages ? scope / "shortcut" / 1 : scope / "shortcut",
                                {shape.in, shape.out, 1, block.averages ? 1 : shape.stride}, Activation::kNone, style);
  }
  for (const ConvShape& layer : residual_path(shape, bottleneck))
    block.path.emplace_back(scope / "layer" / std::to_string(block.path.size()), layer, Activation::kRelu, style);
  return block;
}

}  // namespace

std::shared_ptr<BackboneModule> make_resnet(std::string_view name, bool dilation) {
  auto made = std::make_shared<StagedBackbone>();
  const Scope body = Scope(*made) / 0 / "body";
  int64_t in = 64;
  const ConvNorm stem(body, {3, in, 7, 2}, Activation::kRelu, {"conv1", "bn1", true, FirstFilters::kResNet, false});
  made->stem = [stem](const at::Tensor& pixels) {
    const at::Tensor images = pixels.contiguous(at::MemoryFormat::ChannelsLast);
    // cuDNN adds the bias for nothing only along with a ReLU, and the fused pooling is float32's.
    if (Autocast::type_for(images) != at::kFloat) return at::max_pool2d(stem(images), 3, 2, 1);
    return relu_max_pool(stem.with(Activation::kNone)(images), kStemPool);
  };
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t out = made->widths.emplace_back(int64_t{has_bottlenecks(name) ? 256 : 64} << stage);
    const int64_t spread = dilation && stage == 3 ? 2 : 1;
    std::vector<MapLayer> blocks;
    for (int i = 0; i < resnet_depths(name).at(stage); ++i) {
      const ConvShape shape{std::exchange(in, out), out, 3, i == 0 && stage > 0 ? 2 / spread : 1, false,
                            i == 0 ? 1 : spread};
      blocks.emplace_back(resnet_block(body / ("layer" + std::to_string(stage + 1)) / i, shape, has_bottlenecks(name),
                                       spread, stage > 0));
    }
    made->stages.push_back(in_turn(blocks));
  }
  return made;
}

std::shared_ptr<BackboneModule> make_resnet_vd(const ResNetVdOptions& options) {
  auto made = std::make_shared<StagedBackbone>();
  const Scope model = Scope(*made) / "model";
  const ConvNormStyle style{"convolution", "normalization", options.freeze_norms};
  const auto stem = [&](int i, ConvShape shape) {
    return ConvNorm(model / "embedder" / "embedder" / i, shape, Activation::kRelu, style);
  };
  int64_t in = options.stem_width;
  made->stem =
      options.patch_stem
          ? in_turn({stem(0, {.in = 3, .out = in, .kernel = 6, .stride = 4, .padding = 1}), stem(1, {in, in, 3})})
          : in_turn({stem(0, {3, in / 2, 3, 2}), stem(1, {in / 2, in / 2, 3}), stem(2, {in / 2, in, 3}),
                     [](const at::Tensor& map) { return relu_max_pool(map, kStemPool); }});
  made->widths = options.widths;
  for (int stage = 0; stage < 4; ++stage) {
    std::vector<MapLayer> blocks;
    for (int i = 0; i < options.depths[stage]; ++i) {
      const ConvShape shape{std::exchange(in, options.widths[stage]), options.widths[stage], 3,
                            i == 0 && stage > 0 ? 2 : 1};
      blocks.emplace_back(
          vd_block(model / "encoder" / "stages" / stage / "layers" / i, shape, options.bottleneck, i == 0, style));
    }
    made->stages.push_back(in_turn(blocks));
  }
  return made;
}

}  // namespace detr
