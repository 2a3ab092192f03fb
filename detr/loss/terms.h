// A caller's own additions to the cost and the loss. They leave auxiliary sets alone.
#pragma once

#include "detr/network.h"

namespace detr {

inline bool has_terms(const Predictions& predictions, const LossOptions& options) {
  return !options.terms.empty() && !predictions.auxiliary;
}

// To `costs` [L, B, Q, T].
void add_term_costs(const at::Tensor& costs, const Predictions& predictions, const Targets& targets,
                    const LossOptions& options);

// Each under its name, times the scalar `per_target`.
Losses term_losses(const Predictions& predictions, const Targets& targets, const Match& match,
                   const LossOptions& options, const at::Tensor& per_target);

}  // namespace detr
