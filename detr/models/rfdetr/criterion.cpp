#include "detr/models/rfdetr/criterion.h"

#include "detr/loss/layer_losses.h"
#include "detr/loss/terms.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

// Unlike in the varifocal loss, the weight has a gradient too.
at::Tensor loss_if_absent(const at::Tensor& logits) { return logits.sigmoid().square() * at::softplus(logits); }

// As layer_losses, with Align-DETR's label loss (Cai et al., 2023): a match learns a blend of its own score and its
// box's IoU.
at::Tensor aligned_losses(const Predictions& predictions, const Pairing& pairing) {
  constexpr double kScoresShare = 0.25;
  constexpr double kLeastTarget = 0.01;
  const at::Tensor matched = pairing.query.ge(0);
  const at::Tensor boxes = rows_of_pairs(predictions.boxes, pairing);
  const at::Tensor wanted = wanted_boxes(pairing);
  const Overlap overlap = box_overlap(box_corners(boxes), box_corners(wanted));

  const at::Tensor index = at::where(matched, pairing.labels.add(pairing.query, predictions.logits.size(3)), 0);
  const at::Tensor logits = predictions.logits.flatten(2).gather(2, index);
  const at::Tensor target = (logits.detach().sigmoid().pow(kScoresShare) * overlap.iou.detach().pow(1 - kScoresShare))
                                .clamp_min(kLeastTarget);
  // Every logit is taken as absent, and the few matched ones are then put right.
  const at::Tensor correction = at::softplus(logits) - (target * logits) - loss_if_absent(logits);
  return at::stack({loss_if_absent(predictions.logits).sum() + (correction * matched).sum(),
                    ((boxes - wanted).abs().sum(3) * matched).sum(), ((1 - overlap.giou) * matched).sum()});
}

class RfDetrCriterion final : public Criterion {
 public:
  explicit RfDetrCriterion(LossOptions options) : options_(std::move(options)) {}

  [[nodiscard]] Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                              const StepCounts& counts) const override {
    const auto joined = [&](at::Tensor Predictions::* field) {
      std::vector<at::Tensor> parts;
      parts.reserve(sets.size());
      for (const Predictions& set : sets) parts.push_back(set.*field);
      return at::cat(parts);
    };
    const Predictions all{joined(&Predictions::logits), joined(&Predictions::boxes)};
    const at::Tensor per_pair = (counts.targets * sets.at(0).logits.size(0)).clamp_min(1).reciprocal();
    const Match match = match_predictions(all, targets, options_);
    Losses losses = named_layer_losses(aligned_losses(all, pairing_of(match, targets)), per_pair, options_.cost);
    losses.add(term_losses(all, targets, match, options_, per_pair));
    losses.add_failures(match);
    return losses;
  }

 private:
  LossOptions options_;
};

}  // namespace

std::shared_ptr<Criterion> make_rfdetr_criterion(const LossOptions& options) {
  return std::make_shared<RfDetrCriterion>(options);
}

}  // namespace detr
