#include "detr/models/axial/targets.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include "matcher/boxes.h"

namespace detr {
namespace {

// A target that covers this much of the labelled area's width or height is a line.
constexpr double kLineCoverage = 0.9;

// As a share of the image.
constexpr double kSameBox = 2e-3;

// Of one class in one image: these have a weight of 1.
constexpr double kUsualCount = 6;

// Only so many targets of an image can be followed, which bounds the memory.
constexpr int64_t kMostLeaders = 256;

// Those that are `kept` [B, T], moved to the front of each image's row.
Targets keep_targets(const Targets& targets, const at::Tensor& kept) {
  const at::Tensor order = kept.to(at::kByte).argsort(/*stable=*/true, 1, /*descending=*/true);
  return {targets.labels.gather(1, order), targets.boxes.gather(1, order.unsqueeze(-1).expand({-1, -1, 4})),
          kept.sum(1)};
}

// bool [B, T], where T is above 0.
at::Tensor in_group(const Targets& targets, TargetGroup group) {
  const at::Tensor real = real_targets(targets);
  const std::vector<at::Tensor> corners = box_corners(targets.boxes).chunk(2, -1);
  const at::Tensor extent = at::where(real.unsqueeze(-1), corners[1], 0.0).amax(1, /*keepdim=*/true) -
                            at::where(real.unsqueeze(-1), corners[0], 1.0).amin(1, /*keepdim=*/true);
  const at::Tensor is_line = (corners[1] - corners[0]).ge(kLineCoverage * extent).any(-1);
  return real & (group == TargetGroup::kLines ? is_line : ~is_line);
}

}  // namespace

Targets select_targets(const Targets& targets, TargetGroup group) {
  if (group == TargetGroup::kAll || targets.labels.size(1) == 0) return targets;
  return keep_targets(targets, in_group(targets, group));
}

at::Tensor count_lines(const Targets& targets) {
  return (targets.labels.size(1) == 0 ? targets.counts : in_group(targets, TargetGroup::kLines)).sum(at::kFloat);
}

at::Tensor class_weights(const Targets& targets, int64_t classes) {
  const at::Tensor real = real_targets(targets);
  const at::Tensor counts =
      at::zeros({real.size(0), classes}, targets.boxes.options().dtype(at::kFloat))
          .scatter_add_(1, at::where(real, targets.labels, 0).clamp_(0, classes - 1), real.to(at::kFloat));
  return counts.clamp_min_(1).div_(kUsualCount).rsqrt_();
}

Match match_each_box_once(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                          int64_t copies) {
  const at::Tensor real = real_targets(targets);
  const auto leaders = [](const at::Tensor& values) { return values.slice(1, 0, kMostLeaders).unsqueeze(1); };
  const at::Tensor same = (targets.boxes.unsqueeze(2) - leaders(targets.boxes)).abs_().amax(-1).lt(kSameBox);
  const at::Tensor below = targets.labels.unsqueeze(2) - leaders(targets.labels);
  const auto [lead, lowest] = (below * (same & leaders(real))).max(-1);
  const at::Tensor kept = real & lead.le(0);
  const at::Tensor leader = at::where(kept, at::arange(real.size(1), lowest.options()), lowest);
  const at::Tensor slot = kept.cumsum(1).sub_(1).clamp_min_(0).gather(1, leader);

  Match found = match_predictions(predictions, keep_targets(targets, kept), options, copies);
  const at::Tensor queries = found.query_of_target.unflatten(-1, {copies, -1});
  const at::Tensor follows = (real & kept.gather(1, leader)).unsqueeze(1);
  found.query_of_target = at::where(follows, queries.gather(-1, slot.unsqueeze(1).expand_as(queries)), -1).flatten(-2);
  return found;
}

}  // namespace detr
