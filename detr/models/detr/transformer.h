// DETR's encoder and decoder.
#pragma once

#include "detr/models/detr/options.h"
#include "detr/models/layers/attention.h"

namespace detr {

class Transformer {
 public:
  Transformer(Scope scope, const DetrOptions& options);

  struct Input {
    at::Tensor tokens, positions;  // [B, N, width]; products are computed in the tokens' precision
    at::Tensor padding;            // bool [B, N], or undefined
    at::Tensor queries;            // [Q, width]
    bool auxiliary;
  };

  // float32 [layers, B, Q, width].
  [[nodiscard]] at::Tensor forward(const Input& input) const;

 private:
  struct Layer {
    std::vector<AttentionBlock> attentions;  // to itself, and in the decoder to the memory
    FeedForward feed_forward;
    double layerdrop;
  };

  [[nodiscard]] Transformer cast_to(at::ScalarType type) const;
  [[nodiscard]] at::Tensor through(const Layer& layer, const at::Tensor& stream, const at::Tensor& positions,
                                   const Attended& own, const Attended& memory) const;
  [[nodiscard]] at::Tensor run(const Input& input) const;

  Scope scope_;
  std::vector<Layer> encoder_, decoder_;
  std::vector<TokenNorm> last_norms_;  // the encoder's, if norms come first, and the decoder's
};

}  // namespace detr
