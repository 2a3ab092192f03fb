#include "detr/loss/pairs.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/where.h>

#include "matcher/boxes.h"

namespace detr {
namespace {

// Sharpens the IoU that a score is trained towards, and mutes negatives that already score low.
constexpr double kQualityPower = 1.5;

// [L, B, size] of `fill`, with each matched pair's value at its index. The unmatched land in a spare slot.
at::Tensor spread(const Pairs& pairs, const at::Tensor& index, const at::Tensor& values, int64_t size, int64_t fill) {
  return values.new_full({values.size(0), values.size(1), size + 1}, fill)
      .scatter_(-1, at::where(pairs.matched, index, size), values)
      .narrow(-1, 0, size);
}

at::Tensor softmax_loss(const at::Tensor& logits, const Pairs& pairs, double no_object_weight,
                        const StepCounts& counts) {
  const int64_t no_object = logits.size(-1) - 1;
  const at::Tensor wanted = spread(pairs, pairs.query, pairs.labels, logits.size(2), no_object);
  const at::Tensor weight = logits.new_ones(wanted.sizes()).masked_fill_(wanted.eq(no_object), no_object_weight);
  const at::Tensor losses = -logits.log_softmax(-1).gather(-1, wanted.unsqueeze(-1)).squeeze(-1);
  if (!counts.one_batch) {
    const at::Tensor queries = counts.images * logits.size(2);
    return (losses * weight).sum() / queries.minimum(counts.targets).lerp(queries, no_object_weight).clamp_min(1e-12);
  }
  return ((losses * weight).sum({1, 2}) / weight.sum({1, 2}).clamp_min(1e-12)).sum();
}

at::Tensor quality_loss(const at::Tensor& logits, const Pairs& pairs, const at::Tensor& iou) {
  const at::Tensor flat = logits.flatten(2);
  const at::Tensor quality =
      spread(pairs, pairs.labels.add(pairs.query, logits.size(-1)), iou.pow(kQualityPower), flat.size(2), -1);
  const at::Tensor weight = flat.detach().sigmoid().pow_(kQualityPower).masked_fill_(quality.ge(0), 1);
  if (pairs.by_class.defined()) weight.view_as(logits).mul_(pairs.by_class.unsqueeze(1));
  return at::binary_cross_entropy_with_logits(flat, quality.clamp_min(0), weight, {}, at::Reduction::Sum);
}

}  // namespace

Pairs pair_up(const Match& match, const Targets& targets, const PairWeights& weights) {
  const at::Tensor matched = match.query_of_target.ge(0);
  const int64_t copies = weights.copies;
  Pairs pairs{.matched = matched,
              .query = match.query_of_target.clamp_min(0),
              .labels = at::where(matched, targets.labels.repeat({1, copies}), 0),
              .boxes = at::where(matched.unsqueeze(-1), targets.boxes.to(at::kFloat).repeat({1, copies, 1}), 0.5),
              .per_target = (weights.targets * copies).reciprocal(),
              .by_class = weights.by_class};
  pairs.weight = matched * pairs.per_target;
  if (pairs.by_class.defined()) {
    pairs.weight = pairs.weight * pairs.by_class.expand({matched.size(0), -1, -1}).gather(2, pairs.labels);
  }
  return pairs;
}

Losses pair_losses(const Predictions& predictions, const Pairs& pairs, const LossOptions& options,
                   const StepCounts& counts) {
  const at::Tensor logits = predictions.logits.to(at::kFloat);
  const at::Tensor boxes =
      predictions.boxes.to(at::kFloat).gather(2, pairs.query.unsqueeze(-1).expand({-1, -1, -1, 4}));
  const Overlap overlap = box_overlap(box_corners(boxes), box_corners(pairs.boxes));
  const CostOptions& cost = options.cost;
  Losses losses;
  losses.add("label",
             cost.class_cost == ClassCost::kFocal ? quality_loss(logits, pairs, overlap.iou.detach()) * pairs.per_target
                                                  : softmax_loss(logits, pairs, options.no_object_weight, counts),
             cost.class_weight);
  losses.add("l1", ((boxes - pairs.boxes).abs() * pairs.weight.unsqueeze(-1)).sum(), cost.l1_weight);
  losses.add("giou", ((1 - overlap.giou) * pairs.weight).sum(), cost.giou_weight);
  return losses;
}

}  // namespace detr
