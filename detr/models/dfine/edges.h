// D-FINE predicts each edge of a box as a distribution over how far it lies outside that of a first, rough box.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

struct EdgeOptions {
  int bins;      // even; a distribution has one value more
  double scale;  // a distance of this is the rough box's size
  double reach;  // the furthest is twice this share of that size
};

// [bins + 1]: the distances, as shares of the rough box's size. They lie closest round 0.
at::Tensor edge_distances(const EdgeOptions& options, at::Device device);

// From rough boxes [..., 4] and the distances [..., 4] of the left, top, right and bottom edges, and back.
at::Tensor boxes_at(const at::Tensor& rough, const at::Tensor& distances);
at::Tensor distances_to(const at::Tensor& rough, const at::Tensor& boxes);

}  // namespace detr
