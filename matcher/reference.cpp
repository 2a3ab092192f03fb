#include "matcher/reference.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cdist.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/where.h>

#include "matcher/boxes.h"

namespace detr::matching {
namespace {

at::Tensor class_costs(const at::Tensor& logits, const CostOptions& options) {
  if (options.class_cost == ClassCost::kSoftmax) return -logits.softmax(-1);
  const at::Tensor log_present = at::log_sigmoid(logits);
  const at::Tensor log_absent = at::log_sigmoid(-logits);
  return ((1 - options.focal_alpha) * (options.focal_gamma * log_present).exp() * log_absent) -
         (options.focal_alpha * (options.focal_gamma * log_absent).exp() * log_present);
}

}  // namespace

at::Tensor padded_cost(const at::Tensor& logits, const at::Tensor& boxes, const Targets& targets,
                       const CostOptions& options) {
  const int64_t max_targets = targets.labels.size(1);
  const at::Tensor real = at::arange(max_targets, targets.counts.options()) < targets.counts.unsqueeze(1);
  const at::Tensor predicted = boxes.detach().to(at::kFloat);
  const at::Tensor wanted = targets.boxes.detach().to(at::kFloat);

  at::DimVector sizes(logits.sizes());
  sizes.back() = max_targets;
  const at::Tensor labels = at::where(real, targets.labels, 0).unsqueeze(1).expand(sizes);
  const at::Tensor class_cost = class_costs(logits.detach().to(at::kFloat), options).gather(-1, labels);
  const at::Tensor giou = box_overlap(box_corners(predicted).unsqueeze(-2), box_corners(wanted).unsqueeze(1)).giou;
  const at::Tensor cost = (options.class_weight * class_cost) + (options.l1_weight * at::cdist(predicted, wanted, 1)) -
                          (options.giou_weight * giou);
  return at::where(real.unsqueeze(1), cost, 0.0);
}

at::Tensor padded_mask_cost(const at::Tensor& logits, const at::Tensor& wanted, const at::Tensor& counts,
                            const MaskCostOptions& options) {
  const at::Tensor real = (at::arange(wanted.size(1), counts.options()) < counts.unsqueeze(1)).unsqueeze(1);
  const at::Tensor found = logits.detach().to(at::kFloat);
  const at::Tensor inside = wanted.detach().to(at::kFloat).transpose(1, 2);
  const at::Tensor entropy =
      -(at::log_sigmoid(found).matmul(inside) + at::log_sigmoid(-found).matmul(1 - inside)) / found.size(-1);
  const at::Tensor chances = found.sigmoid();
  const at::Tensor dice = ((2 * chances.matmul(inside)) + 1) / (chances.sum(-1, true) + inside.sum(1, true) + 1);
  return at::where(real, (options.mask_weight * entropy) + (options.dice_weight * (1 - dice)), 0.0);
}

}  // namespace detr::matching
