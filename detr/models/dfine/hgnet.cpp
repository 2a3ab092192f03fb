#include "detr/models/dfine/hgnet.h"

#include "detr/models/hybrid/staged_backbone.h"

namespace detr {
namespace {

class HgNet final : public StagedBackbone {
 public:
  explicit HgNet(HgNetOptions options)
      : StagedBackbone(options.widths, options.freeze_norms), options_(std::move(options)) {
    const Scope model = Scope(*this) / "model";
    const Scope stem = model / "embedder";
    const int64_t inner = options_.stem_widths[0];
    int64_t in = options_.stem_widths[1];
    stem_ = {layer(stem / "stem1", {3, inner, 3, 2}), layer(stem / "stem2a", {inner, inner / 2, 2}),
             layer(stem / "stem2b", {inner / 2, inner, 2}), layer(stem / "stem3", {2 * inner, inner, 3, 2}),
             layer(stem / "stem4", {inner, in})};
    for (int index = 0; index < 4; ++index) {
      const Scope scope = model / "encoder" / "stages" / index;
      Stage& stage = stages_.emplace_back();
      if (index > 0)
        stage.downsampling = layer(scope / "downsample", {in, in, 3, 2, /*depthwise=*/true}, Activation::kNone);
      for (int i = 0; i < options_.depths[index]; ++i) {
        stage.blocks.push_back(make_block(scope / "blocks" / i, index, std::exchange(in, options_.widths[index])));
      }
    }
  }

  std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) override {
    const auto padded = [](const at::Tensor& map) { return at::constant_pad_nd(map, {0, 1, 0, 1}); };
    at::Tensor x = padded(stem_[0](pixels));
    x = stem_[4](stem_[3](at::cat({at::max_pool2d(x, 2, 1), stem_[2](padded(stem_[1](x)))}, 1)));
    std::vector<at::Tensor> scales;
    for (const Stage& stage : stages_) {
      if (stage.downsampling) x = (*stage.downsampling)(x);
      for (const Block& block : stage.blocks) x = &block == stage.blocks.data() ? block(x) : x + block(x);
      scales.push_back(x);
    }
    return scales;
  }

 private:
  using Chain = std::vector<ConvNorm>;

  static at::Tensor through(const Chain& chain, at::Tensor x) {
    for (const ConvNorm& convolution : chain) x = convolution(x);
    return x;
  }

  struct Block {
    [[nodiscard]] at::Tensor operator()(const at::Tensor& x) const {
      std::vector<at::Tensor> maps = {x};
      for (const Chain& chain : layers) maps.push_back(through(chain, maps.back()));
      return through(aggregation, at::cat(maps, 1));
    }

    std::vector<Chain> layers;
    Chain aggregation;
  };

  struct Stage {
    std::optional<ConvNorm> downsampling;
    std::vector<Block> blocks;
  };

  [[nodiscard]] ConvNorm layer(Scope scope, ConvShape shape, Activation activation = Activation::kRelu) const {
    ConvNorm made = conv_norm(scope, shape, activation);
    if (options_.learned_affine && activation != Activation::kNone) made.add_affine(scope / "lab");
    return made;
  }

  // The last two stages have light layers, whose filters see one channel each.
  [[nodiscard]] Block make_block(Scope scope, int stage, int64_t in) const {
    const int64_t inner = options_.inner_widths[stage];
    const int64_t out = options_.widths[stage];
    Block block;
    for (int i = 0; i < options_.layers[stage]; ++i) {
      const Scope own = scope / "layers" / i;
      const int64_t before = i == 0 ? in : inner;
      block.layers.push_back(stage < 2 ? Chain{layer(own, {before, inner, 3})}
                                       : Chain{layer(own / "conv1", {before, inner}, Activation::kNone),
                                               layer(own / "conv2", {inner, inner, 5, 1, /*depthwise=*/true})});
    }
    block.aggregation = {layer(scope / "aggregation" / 0, {in + (options_.layers[stage] * inner), out / 2}),
                         layer(scope / "aggregation" / 1, {out / 2, out})};
    return block;
  }

  HgNetOptions options_;
  Chain stem_;
  std::vector<Stage> stages_;
};

}  // namespace

std::shared_ptr<BackboneModule> make_hgnet(const HgNetOptions& options) { return std::make_shared<HgNet>(options); }

}  // namespace detr
