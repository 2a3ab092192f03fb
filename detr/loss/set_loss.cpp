#include "detr/loss/set_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include "base/messages.h"
#include "detr/loss/pairs.h"
#include "detr/loss/terms.h"
#include "detr/runtime/shape_text.h"

namespace detr {
namespace {

// The focal cost carries a factor alpha of 1/4 that the loss lacks; this makes up part of it.
constexpr float kFocalCostScale = 2;

class SetCriterion final : public Criterion {
 public:
  explicit SetCriterion(LossOptions options) : options_(std::move(options)) {}

  [[nodiscard]] Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                              const StepCounts& counts) const override {
    Losses all;
    for (const Predictions& set : sets) {
      if (options_.auxiliary || !set.auxiliary) all.add(set_loss(set, targets, options_, counts));
    }
    return all;
  }

 private:
  LossOptions options_;
};

// How many queries each target has in a match that a caller may have made.
int64_t copies_in(const Match& match, const Predictions& predictions, const Targets& targets) {
  const at::Tensor& queries = match.query_of_target;
  const int64_t count = targets.labels.size(1);
  const bool whole = queries.defined() && queries.dim() == 3 && predictions.logits.dim() == 4;
  const int64_t copies = whole && count > 0 ? queries.size(2) / count : 1;
  if (whole && copies > 0 && queries.scalar_type() == at::kLong &&
      queries.sizes().equals({predictions.logits.size(0), predictions.logits.size(1), copies * count})) {
    return copies;
  }
  throw InputError(
      "matched_losses: expected logits [L, B, Q, C] and an int64 match [L, B, copies * {}]; found {} and {}.", count,
      shape_text(predictions.logits), shape_text(queries));
}

}  // namespace

at::Tensor real_targets(const Targets& targets) {
  return at::arange(targets.labels.size(1), targets.counts.options()) < targets.counts.unsqueeze(1);
}

StepCounts counts_of(const Targets& targets) {
  const at::Tensor count = targets.counts.sum(at::kFloat);
  return {count, count.new_full({}, targets.counts.size(0))};
}

Match match_predictions(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                        int64_t copies, const std::function<void(const at::Tensor& costs)>& add_costs) {
  CostOptions cost = options.cost;
  if (cost.class_cost == ClassCost::kFocal) cost.class_weight *= kFocalCostScale;
  const AssignOptions how{copies, options.solver};
  if (!has_terms(predictions, options) && !add_costs)
    return match(predictions.logits, predictions.boxes, targets, cost, how);
  const at::Tensor costs = cost_matrix(predictions.logits, predictions.boxes, targets, cost);
  const at::NoGradGuard no_gradients;
  if (has_terms(predictions, options)) add_term_costs(costs, predictions, targets, options);
  if (add_costs) add_costs(costs);
  return assign(costs, targets.counts, how);
}

Losses matched_losses(const Predictions& predictions, const Targets& targets, const Match& match,
                      const LossOptions& options, const StepCounts& counts) {
  const int64_t copies = copies_in(match, predictions, targets);
  const Pairs pairs = pair_up(match, targets, {counts.targets.clamp_min(1), copies});
  StepCounts of_copies = counts;
  if (copies > 1) of_copies.targets = counts.targets * copies;
  Losses losses = pair_losses(predictions, pairs, options, of_copies);
  losses.add(term_losses(predictions, targets, match, options, pairs.per_target));
  losses.add_failures(match);
  return losses;
}

Losses set_loss(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                const StepCounts& counts) {
  Predictions trained = predictions;
  if (!options.auxiliary && trained.logits.size(0) > 1) {
    for (auto& [name, extra] : trained.extras) {
      if (has_a_row_a_query(extra, trained.logits)) extra = extra.narrow(0, -1, 1);
    }
    trained.logits = trained.logits.narrow(0, -1, 1);
    trained.boxes = trained.boxes.narrow(0, -1, 1);
  }
  return matched_losses(trained, targets, match_predictions(trained, targets, options), options, counts);
}

std::shared_ptr<const Criterion> make_criterion(const Recipe& recipe) {
  const Architecture& architecture = *recipe.model.architecture;
  if (!architecture.criterion) return std::make_shared<SetCriterion>(recipe.loss);
  std::shared_ptr<const Criterion> own = architecture.criterion(recipe.loss_settings, recipe.loss);
  if (!own) throw InputError("the architecture \"{}\": its criterion is null.", architecture.name);
  return own;
}

}  // namespace detr
