#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Which targets a set of predictions answers for.
enum class TargetGroup : uint8_t {
  kAll,
  kLines,  // those that cross the whole labelled area, such as rows and columns
  kSpots,  // the others, such as spanning cells
};

// Which cells of a grid belong to one object.
struct Links {
  at::Tensor logits;  // [B, rows, columns, 2]: of joining the cell to the right, and the one below
  at::Tensor x, y;    // [B, columns] and [B, rows]: the cells' centres
};

// What L layers with the same queries predict.
struct Predictions {
  at::Tensor logits;  // [L, B, Q, C]
  at::Tensor boxes;   // [L, B, Q, 4]: (cx, cy, w, h) in 0..1
  // [L, B, 2, Q, N], or undefined: the logits of each box's two edges over N evenly spaced places.
  at::Tensor x_edges, y_edges;
  TargetGroup group = TargetGroup::kAll;
  Links links;                 // may be undefined
  bool first_guesses = false;  // these are matched many to one, and are no part of the answer
};

}  // namespace detr
