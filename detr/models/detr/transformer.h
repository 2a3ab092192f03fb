// DETR's encoder and decoder. Positions are added to queries and keys, never to values.
#pragma once

#include "detr/models/detr/options.h"
#include "detr/models/layers/scope.h"

namespace detr {

class Transformer {
 public:
  Transformer(Scope scope, DetrOptions options);

  struct Input {
    at::Tensor tokens, positions;  // [B, N, width]; products are computed in the tokens' precision
    at::Tensor padding;            // bool [B, N], or undefined
    at::Tensor queries;            // [Q, width]
    bool training, auxiliary;
  };

  // float32 [layers, B, Q, width].
  [[nodiscard]] at::Tensor forward(const Input& input) const;

 private:
  class Pass;

  // Where a weight stands in `products_`. Its bias is next.
  using Linear = size_t;

  struct Norm {
    at::Tensor weight, bias;
  };
  struct Attention {
    Linear in, out;
    Norm norm;
  };
  struct Layer {
    Attention self, cross;
    Linear widen, narrow;
    Norm norm;
  };

  Linear add_linear(Scope scope, const std::string& prefix, int64_t in, int64_t out, bool zero_bias);
  [[nodiscard]] Norm make_norm(Scope scope) const;
  Attention make_attention(Scope scope, Scope norm);
  Layer make_layer(Scope scope, bool decodes);

  DetrOptions options_;
  std::vector<at::Tensor> products_;
  std::vector<Layer> encoder_, decoder_;
  Norm encoder_norm_, decoder_norm_;
};

}  // namespace detr
