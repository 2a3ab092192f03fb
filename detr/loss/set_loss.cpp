#include "detr/loss/set_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include "detr/loss/terms.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

// Sharpens the IoU that a score is trained towards, and mutes negatives that already score low.
constexpr double kQualityPower = 1.5;

// The focal cost carries a factor alpha of 1/4 that the loss lacks; this makes up part of it.
constexpr float kFocalCostScale = 2;

// Beside the pointers, whose weight it shares.
constexpr double kLinkWeight = 3;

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

at::Tensor quality_loss(const at::Tensor& logits, const Pairs& pairs, const at::Tensor& iou,
                        const at::Tensor& by_class) {
  const at::Tensor flat = logits.flatten(2);
  const at::Tensor quality =
      spread(pairs, pairs.labels.add(pairs.query, logits.size(-1)), iou.pow(kQualityPower), flat.size(2), -1);
  const at::Tensor weight = flat.detach().sigmoid().pow_(kQualityPower).masked_fill_(quality.ge(0), 1);
  if (by_class.defined()) weight.view_as(logits).mul_(by_class.unsqueeze(1));
  return at::binary_cross_entropy_with_logits(flat, quality.clamp_min(0), weight, {}, at::Reduction::Sum);
}

// Cross-entropy against the two tokens on either side of each true edge. `edges` is [L, B, pairs, 2].
at::Tensor edge_loss(const at::Tensor& logits, const Pairs& pairs, const at::Tensor& share, const at::Tensor& edges) {
  const int64_t count = logits.size(-1);
  const at::Tensor rows = logits.gather(3, pairs.query.unsqueeze(2).unsqueeze(-1).expand({-1, -1, 2, -1, count}));
  const at::Tensor position = ((edges.transpose(2, 3).unsqueeze(-1) * count) - 0.5).clamp_(0, count - 1);
  const at::Tensor wanted = (at::arange(count, edges.options()) - position).abs_().neg_().add_(1).clamp_min_(0);
  return -(wanted.mul_(share.unsqueeze(2).unsqueeze(-1)) * rows.log_softmax(-1, at::kFloat)).sum();
}

// Two neighbouring cells are linked if one target holds both their centres.
at::Tensor link_loss(const Links& links, const Targets& targets) {
  const at::Tensor real = real_targets(targets);
  const std::vector<at::Tensor> corners = box_corners(targets.boxes).unsqueeze(2).unbind(-1);
  const auto holds = [&](const at::Tensor& centres, int axis) {  // [B, T, cells]
    return (real.unsqueeze(2) & centres.unsqueeze(1).gt(corners[axis]) & centres.unsqueeze(1).lt(corners[axis + 2]))
        .to(at::kFloat);
  };
  const auto with_next = [](const at::Tensor& held) { return held * at::constant_pad_nd(held, {-1, 1}); };
  const at::Tensor across = holds(links.x, 0);
  const at::Tensor down = holds(links.y, 1);
  const at::Tensor wanted = at::stack({down.mT().bmm(with_next(across)), with_next(down).mT().bmm(across)}, -1);
  return at::binary_cross_entropy_with_logits(links.logits, wanted.clamp_max(1), {}, {}, at::Reduction::Sum);
}

}  // namespace

at::Tensor Losses::total(const LossOptions& options) const {
  const at::Tensor own = (label * options.cost.class_weight)
                             .add(l1, options.cost.l1_weight)
                             .add(giou, options.cost.giou_weight)
                             .add(edges, options.edge_weight);
  return extra.defined() ? own + extra : own;
}

Losses set_loss(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                const at::Tensor& totals) {
  const Targets own = select_targets(targets, predictions.group);
  const int64_t copies = predictions.first_guesses ? options.line_copies : 1;
  const bool focal = options.cost.class_cost == ClassCost::kFocal;
  CostOptions cost = options.cost;
  if (focal) cost.class_weight *= kFocalCostScale;
  const bool has_terms = !options.terms.empty() && !predictions.first_guesses;
  const bool lines = predictions.group == TargetGroup::kLines;
  const auto find_match = [&] {
    if (has_terms) return match_with_terms(predictions, own, cost, options);
    if (lines && own.labels.size(1) > 0) return match_each_box_once(predictions, own, cost, {copies, options.solver});
    return match(predictions.logits, predictions.boxes, own, cost, {copies, options.solver});
  };
  const Match found = find_match();
  const Pairs pairs = pair_up(found, own, copies);

  const at::Tensor logits = predictions.logits.to(at::kFloat);
  const at::Tensor boxes =
      predictions.boxes.to(at::kFloat).gather(2, pairs.query.unsqueeze(-1).expand({-1, -1, -1, 4}));
  const at::Tensor corners = box_corners(pairs.boxes);
  const Overlap overlap = box_overlap(box_corners(boxes), corners);
  const at::Tensor count = totals.defined() ? totals[static_cast<int64_t>(predictions.group)] : own.counts.sum();
  const at::Tensor per_target = (count.clamp_min(options.fewest_targets) * copies).to(at::kFloat).reciprocal();
  at::Tensor share = pairs.matched * per_target;
  at::Tensor by_class;
  if (lines) {
    by_class = class_weights(own, logits.size(-1));
    share = share * by_class.expand({logits.size(0), -1, -1}).gather(2, pairs.labels);
  }

  Losses losses{.label = focal ? quality_loss(logits, pairs, overlap.iou.detach(), by_class) * per_target
                               : softmax_loss(logits, pairs, options.no_object_weight, totals),
                .l1 = ((boxes - pairs.boxes).abs() * share.unsqueeze(-1)).sum(),
                .giou = ((1 - overlap.giou) * share).sum(),
                .edges = at::zeros({}, logits.options()),
                .failed = found.failed.any()};
  if (predictions.x_edges.defined()) {
    losses.edges = edge_loss(predictions.x_edges, pairs, share, corners.slice(-1, 0, 4, 2)) +
                   edge_loss(predictions.y_edges, pairs, share, corners.slice(-1, 1, 4, 2));
  }
  if (predictions.links.logits.defined()) losses.edges = link_loss(predictions.links, own) * per_target * kLinkWeight;
  if (has_terms) losses.extra = loss_of_terms(predictions, own, found, options) * per_target;
  return losses;
}

}  // namespace detr
