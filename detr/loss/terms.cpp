#include "detr/loss/terms.h"

#include "base/messages.h"
#include "detr/model/custom.h"

namespace detr {

Match match_with_terms(const Predictions& predictions, const Targets& targets, const CostOptions& cost,
                       const LossOptions& options) {
  const at::NoGradGuard no_gradients;
  const at::Tensor costs = cost_matrix(predictions.logits, predictions.boxes, targets, cost);
  for (const auto& term : options.terms) {
    const at::Tensor added = term->cost({predictions.logits, predictions.boxes}, targets);
    if (!added.defined()) continue;
    if (!at::is_expandable_to(added.sizes(), costs.sizes())) {
      throw InputError("a loss term: expected costs {}, found {}.", shape_text(costs), shape_text(added));
    }
    costs.add_(added);
  }
  return assign(costs, targets.counts, {.solver = options.solver});
}

at::Tensor loss_of_terms(const Predictions& predictions, const Targets& targets, const Match& match,
                         const LossOptions& options) {
  at::Tensor sum = predictions.logits.new_zeros({}, at::kFloat);
  for (const auto& term : options.terms) {
    const at::Tensor added = term->loss({predictions.logits, predictions.boxes}, targets, match);
    if (!added.defined()) continue;
    if (added.dim() != 0) throw InputError("a loss term: expected a scalar loss, found {}.", shape_text(added));
    sum = sum + added;
  }
  return sum;
}

}  // namespace detr
