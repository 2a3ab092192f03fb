#include "detr/models/rtdetr/resnet_vd.h"

#include "detr/models/hybrid/staged_backbone.h"
#include "kernels/max_pool_backward/relu_max_pool.h"

namespace detr {
namespace {

class ResNetVd final : public StagedBackbone {
 public:
  explicit ResNetVd(ResNetVdOptions options)
      : StagedBackbone(options.widths, options.freeze_norms), options_(std::move(options)) {
    const Scope model = Scope(*this) / "model";
    const Scope stem = model / "embedder" / "embedder";
    const int64_t half = options_.stem_width / 2;
    stem_ = {conv_norm(stem / 0, {3, half, 3, 2}), conv_norm(stem / 1, {half, half, 3}),
             conv_norm(stem / 2, {half, options_.stem_width, 3})};
    int64_t in = options_.stem_width;
    for (int stage = 0; stage < 4; ++stage) {
      std::vector<Block>& blocks = stages_.emplace_back();
      for (int i = 0; i < options_.depths[stage]; ++i) {
        const Scope scope = model / "encoder" / "stages" / stage / "layers" / i;
        const int64_t out = options_.widths[stage];
        blocks.push_back(make_block(scope, std::exchange(in, out), out, i == 0 && stage > 0 ? 2 : 1, i == 0));
      }
    }
  }

  std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) override {
    at::Tensor x = pixels;
    for (const ConvNorm& convolution : stem_) x = convolution(x);
    x = relu_max_pool(x, {{3, 3}, {2, 2}, {1, 1}});
    std::vector<at::Tensor> scales;
    for (const std::vector<Block>& blocks : stages_) {
      for (const Block& block : blocks) x = block(x);
      scales.push_back(x);
    }
    return scales;
  }

 private:
  struct Block {
    [[nodiscard]] at::Tensor operator()(at::Tensor x) const {
      at::Tensor shortcut = averages ? at::avg_pool2d(x, 2, 2, 0, /*ceil_mode=*/true) : x;
      if (projection) shortcut = (*projection)(shortcut);
      for (const ConvNorm& convolution : path)
        x = convolution(x, &convolution == &path.back() ? shortcut : at::Tensor());
      return x;
    }

    std::vector<ConvNorm> path;
    std::optional<ConvNorm> projection;
    bool averages;
  };

  [[nodiscard]] Block make_block(Scope scope, int64_t in, int64_t out, int64_t stride, bool is_first) const {
    Block block{.averages = options_.bottleneck ? stride == 2 : in != out};
    if (in != out || stride == 2 || (is_first && !options_.bottleneck)) {
      block.projection = conv_norm(block.averages ? scope / "shortcut" / 1 : scope / "shortcut",
                                   {in, out, 1, block.averages ? 1 : stride}, Activation::kNone);
    }
    const Scope path = scope / "layer";
    if (options_.bottleneck) {
      block.path = {conv_norm(path / 0, {in, out / 4}), conv_norm(path / 1, {out / 4, out / 4, 3, stride}),
                    conv_norm(path / 2, {out / 4, out})};
    } else {
      block.path = {conv_norm(path / 0, {in, out, 3, stride}), conv_norm(path / 1, {out, out, 3})};
    }
    return block;
  }

  ResNetVdOptions options_;
  std::vector<ConvNorm> stem_;
  std::vector<std::vector<Block>> stages_;
};

}  // namespace

std::shared_ptr<BackboneModule> make_resnet_vd(const ResNetVdOptions& options) {
  return std::make_shared<ResNetVd>(options);
}

}  // namespace detr
