#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Which targets a set of predictions answers for.
enum class TargetGroup : uint8_t {
  kAll,
  kLines,  // those that cross the whole labelled area, such as rows and columns
  kSpots,  // the others, such as spanning cells
};

// What L layers with the same queries predict.
struct Predictions {
  at::Tensor logits;  // [L, B, Q, C]
  at::Tensor boxes;   // [L, B, Q, 4]: (cx, cy, w, h) in 0..1
  // [L, B, 2, Q, N], or undefined: the logits of each box's two edges over N evenly spaced places.
  at::Tensor x_edges, y_edges;
  TargetGroup group = TargetGroup::kAll;
};

}  // namespace detr
