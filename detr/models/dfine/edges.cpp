#include "detr/models/dfine/edges.h"

#include <ATen/ATen.h>

#include <cmath>

#include "matcher/boxes.h"

namespace detr {

at::Tensor edge_distances(const EdgeOptions& options, at::Device device) {
  const double bound = options.reach * options.scale;
  const int half = options.bins / 2;
  const at::Tensor steps = at::arange(-half, half + 1, at::device(device).dtype(at::kDouble));
  const at::Tensor sizes =
      (at::pow(bound + 1, steps.abs() / (half - 1)) - 1).masked_fill_(steps.abs().eq(half), 2 * bound);
  return (sizes * steps.sign() / options.scale).to(at::kFloat);
}

at::Tensor boxes_at(const at::Tensor& rough, const at::Tensor& distances) {
  const std::vector<at::Tensor> box = rough.chunk(2, -1);
  const std::vector<at::Tensor> outwards = distances.chunk(2, -1);
  return at::cat({at::addcmul(box[0], outwards[1] - outwards[0], box[1], 0.5),
                  at::addcmul(box[1], outwards[0] + outwards[1], box[1])},
                 -1);
}

at::Tensor distances_to(const at::Tensor& rough, const at::Tensor& boxes) {
  constexpr double kSmallestSide = 1e-16;
  const std::vector<at::Tensor> box = rough.chunk(2, -1);
  const std::vector<at::Tensor> corners = box_corners(boxes).chunk(2, -1);
  const at::Tensor size = box[1] + kSmallestSide;
  return at::cat({(box[0] - corners[0]) / size, (corners[1] - box[0]) / size}, -1) - 0.5;
}

}  // namespace detr
