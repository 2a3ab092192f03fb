// D-FINE's decoder: each layer sharpens the distributions of a box's edges, and a sharper box scores higher.
#include "detr/models/dfine/network.h"

#include <cmath>

#include "detr/models/hybrid/network.h"

namespace detr {
namespace {

// The quality of a box is judged from so many of each edge's highest probabilities, by a layer of that width.
constexpr int64_t kPeaks = 4;
constexpr int64_t kQualityWidth = 64;

// GELAN (Wang et al., 2024): two blocks in a row, whose results join their input.
MapLayer aggregation_block(Scope scope, int64_t width, int64_t hidden, int depth) {
  const ConvNorm first(scope / "conv1", {2 * width, 2 * width}, Activation::kSilu);
  const MapLayer block1 = cross_stage_block(scope / "csp_rep1", width, hidden, hidden, depth);
  const ConvNorm after1(scope / "conv2", {hidden, hidden, 3}, Activation::kSilu);
  const MapLayer block2 = cross_stage_block(scope / "csp_rep2", hidden, hidden, hidden, depth);
  const ConvNorm after2(scope / "conv3", {hidden, hidden, 3}, Activation::kSilu);
  const ConvNorm last(scope / "conv4", {2 * (width + hidden), width}, Activation::kSilu);
  return [=](const at::Tensor& map) {
    const at::Tensor whole = first(map);
    const at::Tensor once = after1(block1(whole.slice(1, width).contiguous(at::MemoryFormat::ChannelsLast)));
    return last.of_joined({whole, once, after2(block2(once))});
  };
}

EncoderParts dfine_encoder_parts(const DFineOptions& options) {
  const int64_t width = options.hybrid.encoder_width;
  const auto hidden = static_cast<int64_t>(options.hybrid.expansion * options.hybrid.encoder_width / 2);
  return {.lateral = Activation::kNone,
          .fusion = [=](Scope scope) { return aggregation_block(scope, width, hidden, options.fusion_depth); },
          .downsampling = [=](Scope scope) -> MapLayer {
            const ConvNorm across(scope / "conv1", {width, width}, Activation::kNone);
            const ConvNorm within(scope / "conv2", {width, width, 3, 2, /*depthwise=*/true}, Activation::kNone);
            return [=](const at::Tensor& map) { return within(across(map)); };
          }};
}

// It samples the memory as it is, and a gate takes the residual's place.
class GatedLayer {
 public:
  GatedLayer(Scope scope, const DecoderOptions& options)
      : attention_(self_attention_block(scope, options.width, options.heads, options.attention_dropout)),
        sampler_(scope / "encoder_attn", options),
        gate_(Dense(scope / "gateway" / "gate", int64_t{2} * options.width, int64_t{2} * options.width).with_zeros()),
        norm_(scope / "gateway" / "norm", options.width),
        feed_forward_(feed_forward_block(scope, options.width, options.feed_forward, options.feed_forward_dropout)) {}

  [[nodiscard]] at::Tensor operator()(const Queries& queries, const at::Tensor& positions, const Memory& memory) const {
    const at::Tensor tokens = attention_(queries.tokens, positions, {.groups = queries.groups});
    const at::Tensor sampled = sampler_(tokens + positions, queries.boxes, memory.tokens, memory.levels).to(at::kFloat);
    const Residual& like = attention_.residual;
    const at::Tensor both =
        at::cat({tokens, at::dropout(sampled, like.scope.in_training(like.dropout.result), true)}, 2);
    const std::vector<at::Tensor> gated = (gate_(both).sigmoid() * both).chunk(2, 2);
    return feed_forward_(norm_(gated[0] + gated[1]));
  }

 private:
  AttentionBlock attention_;
  BoxSampler sampler_;
  Dense gate_;
  TokenNorm norm_;
  FeedForward feed_forward_;
};

class DFine final : public HybridNetwork {
 public:
  DFine(const DFineOptions& options, int64_t classes, std::shared_ptr<BackboneModule> backbone, int64_t width)
      : HybridNetwork(options.hybrid, classes, std::move(backbone), dfine_encoder_parts(options),
                      width != options.hybrid.encoder_width),
        edges_(options.edges),
        positions_(Scope(*this) / "decoder" / "query_pos_head", {4, 2 * width, width}),
        rough_moves_(
            Perceptron(Scope(*this) / "decoder" / "pre_bbox_head", {width, width, width, 4}).ending_in_zeros()) {
    const Scope decoder = Scope(*this) / "decoder";
    for (int i = 0; i < options.hybrid.decoder.layers; ++i) {
      layers_.push_back({{decoder / "layers" / i, options.hybrid.decoder},
                         class_head(decoder / "class_embed" / i, width, classes),
                         Perceptron(decoder / "bbox_embed" / i, {width, width, width, int64_t{4} * (edges_.bins + 1)})
                             .ending_in_zeros(),
                         Perceptron(decoder / "lqe_layers" / i / "reg_conf", {4 * (kPeaks + 1), kQualityWidth, 1})
                             .ending_in_zeros()});
    }
  }

 protected:
  [[nodiscard]] Predictions decode(Queries queries, const Memory& memory, bool every_layer) const override {
    constexpr double kLargestPosition = 10;
    const at::Tensor distances = edge_distances(edges_, queries.boxes.device());
    std::vector<at::Tensor> logits;
    std::vector<at::Tensor> boxes;
    std::vector<at::Tensor> edges;
    at::Tensor rough;
    for (const Layer& layer : layers_) {
      const at::Tensor before = queries.tokens.detach();
      queries.tokens =
          layer.decode(queries, positions_(queries.boxes).clamp(-kLargestPosition, kLargestPosition), memory);
      const bool answers = every_layer || &layer == &layers_.back();
      const at::Tensor scores = answers ? layer.classes(queries.tokens).to(at::kFloat) : at::Tensor();
      if (edges.empty()) {
        rough = (rough_moves_(queries.tokens).to(at::kFloat) + logits_of_shares(queries.boxes)).sigmoid();
        if (every_layer) {
          logits.push_back(scores);
          boxes.push_back(rough);
        }
        edges.push_back(layer.edges(queries.tokens).to(at::kFloat));
      } else {
        edges.push_back(edges.back() + layer.edges(queries.tokens + before));
      }
      const at::Tensor chances = edges.back().unflatten(2, {4, -1}).softmax(3);
      const at::Tensor refined = boxes_at(rough.detach(), (chances * distances).sum(3));
      queries.boxes = refined.detach();
      if (!answers) continue;
      const at::Tensor peaks = std::get<0>(chances.topk(kPeaks, 3));
      logits.push_back(scores + layer.quality(at::cat({peaks, peaks.mean(3, /*keepdim=*/true)}, 3).flatten(2)));
      boxes.push_back(refined);
    }
    if (!every_layer) return {at::stack(logits), at::stack(boxes)};
    return {.logits = at::stack(logits),
            .boxes = at::stack(boxes),
            .extras = {{"edges", at::stack(edges)},
                       {"rough", rough.detach().unsqueeze(0)},
                       {"distances", distances.expand({1, 1, rough.size(1), -1})}}};
  }

 private:
  struct Layer {
    GatedLayer decode;
    Dense classes;
    Perceptron edges, quality;
  };

  EdgeOptions edges_;
  Perceptron positions_, rough_moves_;
  std::vector<Layer> layers_;
};

}  // namespace

std::shared_ptr<Network> make_dfine_network(const DFineOptions& options, int64_t classes,
                                            std::shared_ptr<BackboneModule> backbone) {
  return std::make_shared<DFine>(options, classes, std::move(backbone), options.hybrid.decoder.width);
}

}  // namespace detr
