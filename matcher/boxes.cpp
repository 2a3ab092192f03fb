#include "matcher/boxes.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/minimum.h>

#include "matcher/launch.h"

namespace detr {
namespace {

at::Tensor area(const at::Tensor& sides) {
  const std::vector<at::Tensor> side = sides.unbind(-1);
  return side[0] * side[1];
}

}  // namespace

at::Tensor box_corners(const at::Tensor& boxes) {
  const std::vector<at::Tensor> halves = boxes.chunk(2, -1);
  return at::cat({halves[0].sub(halves[1], 0.5), halves[0].add(halves[1], 0.5)}, -1);
}

Overlap box_overlap(const at::Tensor& a, const at::Tensor& b) {
  const std::vector<at::Tensor> p = a.chunk(2, -1);
  const std::vector<at::Tensor> q = b.chunk(2, -1);
  const at::Tensor overlap = area((at::minimum(p[1], q[1]) - at::maximum(p[0], q[0])).clamp_min(0));
  const at::Tensor hull = area(at::maximum(p[1], q[1]) - at::minimum(p[0], q[0]));
  const at::Tensor both = area(p[1] - p[0]) + area(q[1] - q[0]) - overlap;
  const at::Tensor iou = overlap / both.clamp_min(matching::kSmallestArea);
  return {iou, iou - ((hull - both) / hull.clamp_min(matching::kSmallestArea))};
}

}  // namespace detr
