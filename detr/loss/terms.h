// A caller's own additions to the cost and the loss.
#pragma once

#include "detr/config/recipe.h"
#include "detr/model/predictions.h"
#include "matcher/matcher.h"

namespace detr {

Match match_with_terms(const Predictions& predictions, const Targets& targets, const CostOptions& cost,
                       const LossOptions& options);

// Their sum, not yet divided by the number of targets.
at::Tensor loss_of_terms(const Predictions& predictions, const Targets& targets, const Match& match,
                         const LossOptions& options);

}  // namespace detr
