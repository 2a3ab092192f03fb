// The axial model as a whole: it makes queries out of the encoder's tokens, and refines them in the decoder.
#include <numbers>

#include "detr/model/axial_decoder.h"
#include "detr/model/layers.h"
#include "detr/model/network.h"

namespace detr {
namespace {

// Anchors: heights in input pixels, since text has a known size there; widths as shares of the image.
constexpr double kRowPixels = 16;
constexpr double kRowWidth = 0.9;
constexpr double kColumnWidth = 0.12;
constexpr double kColumnHeight = 0.8;
constexpr double kSpotPixels = 24;
constexpr double kSpotWidth = 0.2;

// Boxes [rows * columns, 4] of one size, centred on the cells of a grid.
at::Tensor anchors(int64_t rows, int64_t columns, double width, double height, const at::Tensor& like) {
  const at::Tensor x = centres(columns, like).expand({rows, columns});
  const at::Tensor y = centres(rows, like).unsqueeze(1).expand({rows, columns});
  return at::stack({x, y, at::full_like(x, width), at::full_like(x, height)}, -1).flatten(0, 1);
}

// [B, C, H, W] as [B, H * W, C].
at::Tensor as_tokens(const at::Tensor& map) { return map.permute({0, 2, 3, 1}).flatten(1, 2); }

at::Tensor pick(const at::Tensor& values, const at::Tensor& index) {
  return values.gather(1, index.unsqueeze(-1).expand({-1, -1, values.size(-1)}));
}

// Class scores, and a box relative to each token's anchor.
struct ProposerImpl : nn::Module {
  ProposerImpl(int64_t width, int64_t classes)
      : norm(register_module("norm", layer_norm(width))),
        label(register_module("label", class_layer(width, classes))),
        box(register_module("box", mlp(width, width, 4))) {
    box->layers.back()->weight.detach().zero_();
    box->layers.back()->bias.detach().zero_();
  }

  Predictions forward(const at::Tensor& tokens, const at::Tensor& anchor, TargetGroup group) {
    const at::Tensor x = norm(tokens);
    const std::vector<at::Tensor> change = box(x).chunk(2, -1);
    const std::vector<at::Tensor> start = anchor.chunk(2, -1);
    const at::Tensor boxes =
        at::cat({start[0].addcmul(change[0], start[1], 0.5), start[1] * change[1].clamp(-4, 4).exp()}, -1);
    return {.logits = label(x).unsqueeze(0), .boxes = boxes.unsqueeze(0), .group = group};
  }

  nn::LayerNorm norm;
  Linear label;
  FusedMlp box;
};
TORCH_MODULE(Proposer);

class Axial final : public Network {
 public:
  Axial(const AxialOptions& options, int64_t classes)
      : options_(options),
        encoder_(register_module("encoder", make_axial_encoder(options))),
        place_(register_module("place", mlp(options.width, options.width, options.width))),
        lift_(register_module("lift", Linear(options.branch_channels, options.width))),
        line_proposer_(register_module("line_proposer", Proposer(options.width, classes))),
        spot_proposer_(register_module("spot_proposer", Proposer(options.branch_channels, classes))) {
    for (int i = 0; i < options.decoder_layers; ++i) {
      layers_.push_back(register_module("decoder" + std::to_string(i), make_axial_decoder_layer(options, classes)));
    }
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const at::Tensor& images = inputs.images;
    const at::Tensor ink = images.to(at::kFloat).mul_(-1.0 / 255).add_(1).unsqueeze(-1).permute({0, 3, 1, 2});
    const auto height = static_cast<double>(images.size(1));
    const Encoding encoding = encoder_->forward(ink, inputs.words);
    const at::Tensor& grid = encoding.grid;

    // Every row and column token is a query, so a larger table has more of them.
    const at::Tensor bands = at::cat({anchors(encoding.rows.size(1), 1, kRowWidth, kRowPixels / height, ink),
                                      anchors(1, encoding.columns.size(1), kColumnWidth, kColumnHeight, ink)});
    const at::Tensor line_tokens = at::cat({encoding.rows, encoding.columns}, 1) + encode_place(bands);
    const Predictions lines = line_proposer_(line_tokens, bands, TargetGroup::kLines);

    const at::Tensor spot_tokens = as_tokens(grid);
    const Predictions spots = spot_proposer_(
        spot_tokens, anchors(grid.size(2), grid.size(3), kSpotWidth, kSpotPixels / height, ink), TargetGroup::kSpots);
    const at::Tensor best = best_peaks(spots.logits.detach()[0], grid);

    const at::Tensor pooled = at::avg_pool2d(grid, 2, 2, 0, /*ceil_mode=*/true);
    const at::Tensor memory =
        lift_(as_tokens(pooled)) + encode_place(anchors(pooled.size(2), pooled.size(3), 0, 0, ink));
    Queries queries{.content = at::cat({line_tokens, lift_(pick(spot_tokens, best))}, 1),
                    .boxes = at::cat({lines.boxes.detach()[0], pick(spots.boxes.detach()[0], best)}, 1)};
    std::vector<Queries> refined;
    for (const auto& layer : layers_) {
      queries = layer->forward(queries, encode_place(queries.boxes.detach()), memory, encoding);
      refined.push_back(queries);
    }
    const auto stacked = [&](at::Tensor Queries::* field) {
      std::vector<at::Tensor> layers;
      layers.reserve(refined.size());
      for (const Queries& layer : refined) layers.push_back(layer.*field);
      return at::stack(layers);
    };
    return {
        lines,
        spots,
        {stacked(&Queries::logits), stacked(&Queries::boxes), stacked(&Queries::x_edges), stacked(&Queries::y_edges)}};
  }

 private:
  // Sines of a box's four numbers, from half a turn across the image to 32 turns.
  at::Tensor encode_place(const at::Tensor& boxes) {
    const at::Tensor angle =
        boxes.unsqueeze(-1) * (std::numbers::pi * at::logspace(0, 6, options_.width / 8, 2, boxes.options()));
    return place_(at::cat({angle.sin(), angle.cos()}, -1).flatten(-2));
  }

  // Indices [B, spot queries] into the grid. Local maxima go first, so that one cell does not take them all.
  [[nodiscard]] at::Tensor best_peaks(const at::Tensor& logits, const at::Tensor& grid) const {
    const at::Tensor heat = logits.amax(-1).view({-1, 1, grid.size(2), grid.size(3)});
    const at::Tensor ranked = at::where(heat < at::max_pool2d(heat, 3, 1, 1), heat - 2, heat).flatten(1);
    return std::get<1>(ranked.topk(std::min<int64_t>(options_.spot_queries, ranked.size(1))));
  }

  AxialOptions options_;
  std::shared_ptr<AxialEncoder> encoder_;
  FusedMlp place_;
  Linear lift_;
  Proposer line_proposer_, spot_proposer_;
  std::vector<std::shared_ptr<AxialDecoderLayer>> layers_;
};

}  // namespace

std::shared_ptr<Network> make_axial_network(const AxialOptions& options, int64_t classes) {
  return std::make_shared<Axial>(options, classes);
}

}  // namespace detr
