// What RT-DETR (Zhao et al., 2024) and its descendants share: a backbone, the hybrid encoder, the choice of queries
// among its tokens, and denoising. The decoder is each one's own. Tensors have the names of transformers' files.
#pragma once

#include "detr/models/hybrid/encoder.h"
#include "detr/network.h"

namespace detr {

// A head whose first scores are low, so that hundreds of empty queries do not swamp the first steps.
Dense class_head(Scope scope, int64_t width, int64_t classes);

// In training, the first set has the encoder's proposals and then each decoder layer, and a second has the denoising
// queries, with NoisyQueries::truth among its extras.
class HybridNetwork : public Network {
 public:
  std::vector<Predictions> forward(const Inputs& inputs) final;
  [[nodiscard]] bool capturable() const final { return backbone_->capturable(); }

 protected:
  HybridNetwork(const HybridOptions& options, int64_t classes, std::shared_ptr<BackboneModule> backbone,
                const EncoderParts& parts, bool projects_memory);

  // Of every layer or of the last alone. Extras, like the logits and boxes, are float32 [layers, B, N, ...].
  [[nodiscard]] virtual Predictions decode(Queries queries, const Memory& memory, bool every_layer) const = 0;

 private:
  struct Proposals {
    at::Tensor tokens, logits, boxes;
  };

  [[nodiscard]] Memory encode(const Inputs& inputs) const;
  [[nodiscard]] Proposals propose(const Memory& memory) const;

  HybridOptions options_;
  int64_t classes_;
  std::shared_ptr<BackboneModule> backbone_;
  HybridEncoder encoder_;
  std::vector<ConvNorm> memory_projections_;
  Dense proposal_layer_;
  TokenNorm proposal_norm_;
  Dense proposal_classes_;
  Perceptron proposal_boxes_;
  at::Tensor label_embeddings_, no_label_embedding_;
};

}  // namespace detr
