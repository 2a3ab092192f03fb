// DETR's set loss: match each target to queries, then compare the pairs. No shape depends on the data.
#pragma once

#include "detr/config/recipe.h"
#include "detr/models/axial/targets.h"

namespace detr {

// Scalars, unweighted, and summed over layers.
struct Losses {
  at::Tensor label, l1, giou, edges;
  at::Tensor failed;  // bool: some matching cost was not finite
  at::Tensor extra;   // of a caller's own terms; undefined without any

  [[nodiscard]] at::Tensor total(const LossOptions& options) const;
};

// With softmax costs the label loss is DETR's cross-entropy, and the last logit is "no object". With focal
// costs it is a binary cross-entropy towards each matched box's IoU, in which easy negatives count little.
// With `totals`, the losses are this batch's share of those of a larger one: the sum of count_targets over its parts.
Losses set_loss(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                const at::Tensor& totals = {});

}  // namespace detr
