#include "detr/loss/terms.h"

#include <ATen/ExpandUtils.h>

#include "base/messages.h"
#include "detr/runtime/shape_text.h"

namespace detr {

void add_term_costs(const at::Tensor& costs, const Predictions& predictions, const Targets& targets,
                    const LossOptions& options) {
  for (const auto& term : options.terms) {
    const at::Tensor added = term->cost({predictions.logits, predictions.boxes, predictions.extras}, targets);
    if (!added.defined()) continue;
    if (!at::is_expandable_to(added.sizes(), costs.sizes())) {
      throw InputError("a loss term: expected costs {}, found {}.", shape_text(costs), shape_text(added));
    }
    costs.add_(added);
  }
}

Losses term_losses(const Predictions& predictions, const Targets& targets, const Match& match,
                   const LossOptions& options, const at::Tensor& per_target) {
  Losses losses;
  if (!has_terms(predictions, options)) return losses;
  for (const auto& term : options.terms) {
    const at::Tensor added = term->loss({predictions.logits, predictions.boxes, predictions.extras}, targets, match);
    losses.add(term->loss_name(), added.defined() ? added.mul(per_target) : per_target.new_zeros({}));
  }
  return losses;
}

}  // namespace detr
