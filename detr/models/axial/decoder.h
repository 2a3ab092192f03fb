// One transformer decoder layer, with the head that points at each box's edges.
#pragma once

#include "detr/models/axial/encoder.h"

namespace detr {

// What a layer takes and gives.
struct LineQueries {
  at::Tensor content;           // [B, Q, width]: the row tokens, and then the column tokens
  at::Tensor boxes;             // [B, Q, 4]
  at::Tensor logits;            // [B, Q, C]; not read
  at::Tensor x_edges, y_edges;  // [B, 2, Q, tokens]; not read
};

// `reference` [B, Q, width] embeds the queries' reference boxes.
using AxialDecoderLayer =
    std::function<LineQueries(const LineQueries& queries, const at::Tensor& reference, const Encoding& encoding)>;

AxialDecoderLayer make_axial_decoder_layer(Scope scope, const AxialOptions& options, int64_t classes, int index);

}  // namespace detr
