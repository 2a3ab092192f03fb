// One transformer decoder layer, with the head that points at each box's edges.
#pragma once

#include "detr/models/axial/encoder.h"

namespace detr {

// What a layer takes and gives.
struct Queries {
  at::Tensor content;           // [B, Q, width]: the row tokens, and then the column tokens
  at::Tensor boxes;             // [B, Q, 4]
  at::Tensor logits;            // [B, Q, C]; not read
  at::Tensor x_edges, y_edges;  // [B, 2, Q, tokens]; not read
};

class AxialDecoderLayer : public torch::nn::Module {
 public:
  // `reference` [B, Q, width] embeds the queries' reference boxes.
  virtual Queries forward(const Queries& queries, const at::Tensor& reference, const Encoding& encoding) = 0;
};

std::shared_ptr<AxialDecoderLayer> make_axial_decoder_layer(const AxialOptions& options, int64_t classes, int index);

}  // namespace detr
