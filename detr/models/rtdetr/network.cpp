// RT-DETR's decoder: each layer moves its queries' boxes, and the next one looks there.
#include "detr/models/rtdetr/network.h"

#include "detr/models/hybrid/network.h"

namespace detr {
namespace {

EncoderParts rtdetr_encoder_parts(const HybridOptions& options) {
  const int64_t width = options.encoder_width;
  const auto hidden = static_cast<int64_t>(options.encoder_width * options.expansion);
  return {.lateral = Activation::kSilu,
          .fusion = [=](Scope scope) { return cross_stage_block(scope, 2 * width, hidden, width, 3); },
          .downsampling = [=](Scope scope) { return ConvNorm(scope, {width, width, 3, 2}, Activation::kSilu); }};
}

class RtDetr final : public HybridNetwork {
 public:
  RtDetr(const HybridOptions& options, int64_t classes, std::shared_ptr<BackboneModule> backbone)
      : HybridNetwork(options, classes, std::move(backbone), rtdetr_encoder_parts(options), /*projects_memory=*/true),
        positions_(Scope(*this) / "decoder" / "query_pos_head",
                   {4, int64_t{2} * options.decoder.width, options.decoder.width}) {
    const Scope decoder = Scope(*this) / "decoder";
    const int64_t width = options.decoder.width;
    for (int i = 0; i < options.decoder.layers; ++i) {
      layers_.push_back({{decoder / "layers" / i, options.decoder},
                         class_head(decoder / "class_embed" / i, width, classes),
                         Perceptron(decoder / "bbox_embed" / i, {width, width, width, 4}).ending_in_zeros()});
    }
  }

 protected:
  [[nodiscard]] Predictions decode(Queries queries, const Memory& memory, bool every_layer) const override {
    std::vector<at::Tensor> logits;
    std::vector<at::Tensor> boxes;
    for (const Layer& layer : layers_) {
      queries.tokens = layer.decode(queries, positions_(queries.boxes), memory);
      const at::Tensor moved = (layer.moves(queries.tokens).to(at::kFloat) + logits_of_shares(queries.boxes)).sigmoid();
      queries.boxes = moved.detach();
      if (!every_layer && &layer != &layers_.back()) continue;
      logits.push_back(layer.classes(queries.tokens).to(at::kFloat));
      boxes.push_back(moved);
    }
    return {at::stack(logits), at::stack(boxes)};
  }

 private:
  struct Layer {
    DeformableLayer decode;
    Dense classes;
    Perceptron moves;
  };

  Perceptron positions_;
  std::vector<Layer> layers_;
};

}  // namespace

std::shared_ptr<Network> make_rtdetr_network(const HybridOptions& options, int64_t classes,
                                             std::shared_ptr<BackboneModule> backbone) {
  return std::make_shared<RtDetr>(options, classes, std::move(backbone));
}

}  // namespace detr
