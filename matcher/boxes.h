// Box arithmetic in plain ATen. Boxes lie in the last dimension, and pairs broadcast.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// (cx, cy, w, h) to (x0, y0, x1, y1).
at::Tensor box_corners(const at::Tensor& boxes);

struct Overlap {
  at::Tensor iou, giou;
};

// Of corner boxes. Values and gradients are finite for boxes of no area.
Overlap box_overlap(const at::Tensor& a, const at::Tensor& b);

}  // namespace detr
