#include "detr/models/hybrid/criterion.h"

#include <nlohmann/json.hpp>

#include "detr/loss/terms.h"

namespace detr {
namespace {

// The value of "as_transformers" for the releases that leave the denoising queries out of every matching.
constexpr double kNewerTransformers = 5.27;

}  // namespace

LabelLoss read_label_loss(const Settings& loss) {
  return loss.choice("label", {"varifocal", "matchability"}) == "varifocal" ? kVarifocal : kMatchabilityAware;
}

HybridCriterion::HybridCriterion(const Settings& loss, LossOptions options)
    : options_(std::move(options)),
      label_(read_label_loss(loss)),
      as_transformers_(loss.value("as_transformers") == kNewerTransformers || loss.flag("as_transformers")),
      matches_denoising_(loss.value("as_transformers") == true) {}

Losses HybridCriterion::losses(const std::vector<Predictions>& sets, const Targets& targets,
                               const StepCounts& counts) const {
  const at::Tensor per_target = counts.targets.clamp_min(1).reciprocal();
  Losses all;
  const auto add_matched = [&](const Predictions& set) {
    const Match match = match_predictions(set, targets, options_);
    Pairing pairing = pairing_of(match, targets);
    all.add(named_layer_losses(layer_losses(set, pairing, label_), per_target, options_.cost));
    all.add(term_losses(set, targets, match, options_, per_target));
    all.add_failures(match);
    return pairing;
  };

  Predictions matching = as_trained(sets.at(0));
  if (matches_denoising_ && sets.size() > 1) {
    // Its last layer's matching may also choose among the denoising queries.
    const auto take_last_of_both = [&](at::Tensor Predictions::* field) {
      // The gradient of one split is joined, where those of two slices would each be padded and then added.
      const auto layers = (matching.*field).split_with_sizes({(matching.*field).size(0) - 1, 1});
      matching.*field = layers[0];
      return at::cat({(sets[1].*field).slice(0, -1), layers[1]}, 2);
    };
    add_matched({take_last_of_both(&Predictions::logits), take_last_of_both(&Predictions::boxes).clamp(0, 1)});
  }
  all.add(own_losses(matching, add_matched(matching), per_target, counts));
  if (sets.size() == 1) return all;

  const Predictions denoised = as_trained(sets[1]);
  const NamedTensors& truth = denoised.extras;
  const Pairing pairing{truth.at("query").expand({denoised.logits.size(0), -1, -1}), truth.at("labels"),
                        truth.at("wanted")};
  const at::Tensor per_copy = per_target / truth.at("copies");
  all.add(named_layer_losses(layer_losses(denoised, pairing, label_), per_copy, options_.cost), "denoising_");
  all.add(own_losses(denoised, pairing, per_copy, counts), "denoising_");
  return all;
}

}  // namespace detr
