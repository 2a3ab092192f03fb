#include "detr/loss/set_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include "detr/loss/terms.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

// A target that covers this much of the labelled area's width or height is a line.
constexpr double kLineShare = 0.9;

// Sharpens the IoU that a score is trained towards, and mutes negatives that already score low.
constexpr double kQualityPower = 1.5;

// The focal cost carries a factor alpha of 1/4 that the loss lacks; this makes up part of it.
constexpr float kFocalCostScale = 2;

// Its place in the result of count_targets.
constexpr int64_t kImages = 3;

// Each copy of each target with its query. All are [L, B, copies * T, ...], with harmless values where unmatched.
struct Pairs {
  at::Tensor matched, query, labels, boxes;
};

Pairs pair_up(const Match& match, const Targets& targets, int64_t copies) {
  const at::Tensor matched = match.query_of_target.ge(0);
  return {matched, match.query_of_target.clamp_min(0), at::where(matched, targets.labels.repeat({1, copies}), 0),
          at::where(matched.unsqueeze(-1), targets.boxes.to(at::kFloat).repeat({1, copies, 1}), 0.5)};
}

// [L, B, size] of `fill`, with each matched pair's value at its index. The unmatched land in a spare slot.
at::Tensor spread(const Pairs& pairs, const at::Tensor& index, const at::Tensor& values, int64_t size, int64_t fill) {
  return values.new_full({values.size(0), values.size(1), size + 1}, fill)
      .scatter_(-1, at::where(pairs.matched, index, size), values)
      .narrow(-1, 0, size);
}

at::Tensor softmax_loss(const at::Tensor& logits, const Pairs& pairs, double no_object_weight,
                        const at::Tensor& totals) {
  const int64_t no_object = logits.size(-1) - 1;
  const at::Tensor wanted = spread(pairs, pairs.query, pairs.labels, logits.size(2), no_object);
  const at::Tensor weight = logits.new_ones(wanted.sizes()).masked_fill_(wanted.eq(no_object), no_object_weight);
  const at::Tensor losses = -logits.log_softmax(-1).gather(-1, wanted.unsqueeze(-1)).squeeze(-1);
  if (totals.defined()) {
    const at::Tensor queries = totals[kImages] * logits.size(2);
    return (losses * weight).sum() / queries.minimum(totals[0]).lerp(queries, no_object_weight).clamp_min(1e-12);
  }
  return ((losses * weight).sum({1, 2}) / weight.sum({1, 2}).clamp_min(1e-12)).sum();
}

at::Tensor quality_loss(const at::Tensor& logits, const Pairs& pairs, const at::Tensor& iou) {
  const at::Tensor flat = logits.flatten(2);
  const at::Tensor quality =
      spread(pairs, pairs.labels.add(pairs.query, logits.size(-1)), iou.pow(kQualityPower), flat.size(2), -1);
  const at::Tensor weight = flat.detach().sigmoid().pow_(kQualityPower).masked_fill_(quality.ge(0), 1);
  return at::binary_cross_entropy_with_logits(flat, quality.clamp_min(0), weight, {}, at::Reduction::Sum);
}

// Cross-entropy against the two tokens on either side of each true edge. `edges` is [L, B, pairs, 2].
at::Tensor edge_loss(const at::Tensor& logits, const Pairs& pairs, const at::Tensor& edges) {
  const int64_t count = logits.size(-1);
  const at::Tensor rows = logits.gather(3, pairs.query.unsqueeze(2).unsqueeze(-1).expand({-1, -1, 2, -1, count}));
  const at::Tensor position = ((edges.transpose(2, 3).unsqueeze(-1) * count) - 0.5).clamp_(0, count - 1);
  const at::Tensor wanted = (at::arange(count, edges.options()) - position).abs_().neg_().add_(1).clamp_min_(0);
  return -(wanted.mul_(pairs.matched.unsqueeze(2).unsqueeze(-1)) * rows.log_softmax(-1, at::kFloat)).sum();
}

int64_t copies_of(TargetGroup group, const LossOptions& options) {
  if (group == TargetGroup::kAll) return 1;
  return group == TargetGroup::kLines ? options.line_copies : options.spot_copies;
}

}  // namespace

at::Tensor Losses::total(const LossOptions& options) const {
  const at::Tensor own = (label * options.cost.class_weight)
                             .add(l1, options.cost.l1_weight)
                             .add(giou, options.cost.giou_weight)
                             .add(edges, options.edge_weight);
  return extra.defined() ? own + extra : own;
}

Targets select_targets(const Targets& targets, TargetGroup group) {
  if (group == TargetGroup::kAll || targets.labels.size(1) == 0) return targets;
  const at::Tensor real = at::arange(targets.labels.size(1), targets.counts.options()) < targets.counts.unsqueeze(1);
  const std::vector<at::Tensor> corners = box_corners(targets.boxes).chunk(2, -1);
  const at::Tensor extent = at::where(real.unsqueeze(-1), corners[1], 0.0).amax(1, /*keepdim=*/true) -
                            at::where(real.unsqueeze(-1), corners[0], 1.0).amin(1, /*keepdim=*/true);
  const at::Tensor is_line = (corners[1] - corners[0]).ge(kLineShare * extent).any(-1);
  const at::Tensor kept = real & (group == TargetGroup::kLines ? is_line : ~is_line);
  const at::Tensor order = kept.to(at::kByte).argsort(/*stable=*/true, 1, /*descending=*/true);
  return {targets.labels.gather(1, order), targets.boxes.gather(1, order.unsqueeze(-1).expand({-1, -1, 4})),
          kept.sum(1)};
}

at::Tensor count_targets(const Targets& targets) {
  const at::Tensor all = targets.counts.sum();
  const at::Tensor lines = select_targets(targets, TargetGroup::kLines).counts.sum();
  return at::stack({all, lines, all - lines, all.new_full({}, targets.counts.size(0))}).to(at::kFloat);
}

Losses set_loss(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                const at::Tensor& totals) {
  const Targets own = select_targets(targets, predictions.group);
  const int64_t copies = copies_of(predictions.group, options);
  const bool focal = options.cost.class_cost == ClassCost::kFocal;
  CostOptions cost = options.cost;
  if (focal) cost.class_weight *= kFocalCostScale;
  const bool has_terms = !options.terms.empty() && predictions.group == TargetGroup::kAll;
  const Match found = has_terms ? match_with_terms(predictions, own, cost, options)
                                : match(predictions.logits, predictions.boxes, own, cost, {copies, options.solver});
  const Pairs pairs = pair_up(found, own, copies);

  const at::Tensor logits = predictions.logits.to(at::kFloat);
  const at::Tensor boxes =
      predictions.boxes.to(at::kFloat).gather(2, pairs.query.unsqueeze(-1).expand({-1, -1, -1, 4}));
  const at::Tensor corners = box_corners(pairs.boxes);
  const Overlap overlap = box_overlap(box_corners(boxes), corners);
  const at::Tensor count = totals.defined() ? totals[static_cast<int64_t>(predictions.group)] : own.counts.sum();
  const at::Tensor per_target = (count.clamp_min(options.fewest_targets) * copies).to(at::kFloat).reciprocal();
  const at::Tensor share = pairs.matched * per_target;

  Losses losses{.label = focal ? quality_loss(logits, pairs, overlap.iou.detach()) * per_target
                               : softmax_loss(logits, pairs, options.no_object_weight, totals),
                .l1 = ((boxes - pairs.boxes).abs() * share.unsqueeze(-1)).sum(),
                .giou = ((1 - overlap.giou) * share).sum(),
                .edges = at::zeros({}, logits.options()),
                .failed = found.failed.any()};
  if (predictions.x_edges.defined()) {
    losses.edges = (edge_loss(predictions.x_edges, pairs, corners.slice(-1, 0, 4, 2)) +
                    edge_loss(predictions.y_edges, pairs, corners.slice(-1, 1, 4, 2))) *
                   per_target;
  }
  if (has_terms) losses.extra = loss_of_terms(predictions, own, found, options) * per_target;
  return losses;
}

}  // namespace detr
