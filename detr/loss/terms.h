// A caller's own additions to the cost and the loss. They leave auxiliary sets alone.
#pragma once

#include "detr/network.h"

namespace detr {

inline bool has_terms(const Predictions& predictions, const LossOptions& options) {
  return !options.terms.empty() && !predictions.auxiliary;
}

// Whether its first sizes are those of the logits, but for their last.
inline bool has_a_row_a_query(const at::Tensor& extra, const at::Tensor& logits) {
  if (!extra.defined() || !logits.defined() || logits.dim() == 0 || extra.dim() < logits.dim() - 1) return false;
  return extra.sizes().slice(0, logits.dim() - 1) == logits.sizes().slice(0, logits.dim() - 1);
}

// To `costs` [L, B, Q, T], while no gradients are recorded.
void add_term_costs(const at::Tensor& costs, const Predictions& predictions, const Targets& targets,
                    const LossOptions& options);

// Each under its name, times the scalar `per_target`.
Losses term_losses(const Predictions& predictions, const Targets& targets, const Match& match,
                   const LossOptions& options, const at::Tensor& per_target);

}  // namespace detr
