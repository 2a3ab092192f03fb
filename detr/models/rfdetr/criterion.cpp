#include "detr/models/rfdetr/criterion.h"

#include <numeric>

#include "detr/loss/layer_losses.h"
#include "detr/loss/masks.h"
#include "detr/loss/terms.h"
#include "kernels/deformable_attention/deformable_attention.h"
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

// Masks are compared at random points, which all of a step's queries share, so that no mask need be made whole.
class MaskPoints {
 public:
  MaskPoints(const std::vector<Predictions>& sets, const at::Tensor& masks)
      : sets_(sets), have_masks_(have_masks(masks)) {
    constexpr int64_t kPixelsAPoint = 16;
    const at::Tensor& map = sets[0].extras.at(kMaskMap);
    count_ = std::max(map.size(2), map.size(2) * map.size(3) / kPixelsAPoint);
    const at::Tensor points =
        at::rand({(kCandidates * count_) + count_ - doubtful(), 2}, map.options().dtype(at::kFloat));
    const auto nearest = [&](int64_t axis, int64_t side) {
      return (points.select(1, axis) * side).to(at::kLong).clamp_max(side - 1);
    };
    wanted_ = masks.flatten(2)
                  .index_select(2, nearest(0, masks.size(3)).add(nearest(1, masks.size(2)), masks.size(3)))
                  .to(at::kFloat) /
              255;
    for (const Predictions& set : sets) tokens_.push_back(sampled(set.extras.at(kMaskMap), points));
  }

  // To costs [sets * G, B, Q, T].
  void add_costs(const at::Tensor& costs, const Targets& targets, const MaskCostOptions& weights) const {
    const at::Tensor of_boxes = costs.clone();
    for (size_t i = 0; i < sets_.size(); ++i) {
      const at::Tensor& queries = sets_[i].extras.at(kMaskQueries);
      add_mask_costs(costs.narrow(0, static_cast<int64_t>(i) * queries.size(0), queries.size(0)),
                     logits_of(queries, tokens_[i].narrow(1, 0, count_)), wanted_.narrow(2, 0, count_), targets.counts,
                     weights);
    }
    // A target with only a box would otherwise go to whichever query has the emptiest mask.
    costs.copy_(at::where(have_masks_.unsqueeze(1).gt(0), costs, of_boxes));
  }

  // PointRend's choice (Kirillov et al., 2020): mostly the candidates at which a pair's mask is most in doubt.
  [[nodiscard]] Losses losses(const Match& match, const at::Tensor& per_pair, const MaskCostOptions& weights) const {
    std::vector<at::Tensor> of_sets;
    for (const at::Tensor& query : match.query_of_target.chunk(std::ssize(sets_))) {
      const size_t i = of_sets.size();
      of_sets.push_back(logits_of(rows_of_pairs(sets_[i].extras.at(kMaskQueries), {query}), tokens_[i]));
    }
    const at::Tensor logits = at::cat(of_sets);
    const int64_t candidates = kCandidates * count_;
    const at::Tensor chosen = std::get<1>(
        logits.detach().narrow(3, 0, candidates).abs().topk(doubtful(), 3, /*largest=*/false, /*sorted=*/false));
    const auto at_chosen = [&](const at::Tensor& values) {
      return at::cat({values.gather(3, chosen), values.slice(3, candidates)}, 3);
    };
    return mask_losses(at_chosen(logits), at_chosen(wanted_.expand_as(logits)),
                       match.query_of_target.ge(0) * have_masks_ * per_pair, weights);
  }

 private:
  static constexpr int64_t kCandidates = 3;  // for each point

  [[nodiscard]] int64_t doubtful() const { return 3 * count_ / 4; }

  // [B, P, D + 1], where the last is what a map of ones gives: less than 1 at the edges, where zeros lie outside.
  static at::Tensor sampled(const at::Tensor& map, const at::Tensor& points) {
    constexpr int64_t kChannelsAtOnce = 32;
    const auto sample = [&](const at::Tensor& values) {
      const at::DimVector sizes = {map.size(0), points.size(0), values.size(2), 1};
      return deformable_attention(values, points.view({1, -1, 1, 1, 2}).expand({sizes[0], -1, sizes[2], 1, 2}),
                                  points.new_ones(sizes), {{map.size(2), map.size(3), 1}});
    };
    const at::Tensor tokens = map.to(at::kFloat).permute({0, 2, 3, 1}).flatten(1, 2);
    return at::cat({sample(tokens.unflatten(2, {-1, std::gcd(map.size(1), kChannelsAtOnce)})),
                    sample(tokens.new_ones({tokens.size(0), tokens.size(1), 1, 1}))},
                   2);
  }

  // [G, B, N, P], of queries [G, B, N, D + 1].
  static at::Tensor logits_of(const at::Tensor& queries, const at::Tensor& tokens) {
    return at::bmm(queries.to(at::kFloat).transpose(0, 1).flatten(1, 2), tokens.transpose(1, 2))
        .unflatten(1, {queries.size(0), -1})
        .transpose(0, 1);
  }

  const std::vector<Predictions>& sets_;
  at::Tensor have_masks_;
  int64_t count_;
  at::Tensor wanted_;               // [B, T, P]
  std::vector<at::Tensor> tokens_;  // of each set's map
};

class RfDetrCriterion final : public Criterion {
 public:
  RfDetrCriterion(LossOptions options, const MaskCostOptions& mask_weights)
      : options_(std::move(options)), mask_weights_(mask_weights) {}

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
    std::optional<MaskPoints> masks;
    std::function<void(const at::Tensor&)> add_costs;
    if (sets[0].extras.contains(kMaskMap) && targets.fields.contains(kMaskField)) {
      masks.emplace(sets, targets.fields.at(kMaskField));
      add_costs = [&](const at::Tensor& costs) { masks->add_costs(costs, targets, mask_weights_); };
    }
    const Match match = match_predictions(all, targets, options_, 1, add_costs);
    Losses losses = named_layer_losses(aligned_losses(all, pairing_of(match, targets)), per_pair, options_.cost);
    if (masks) losses.add(masks->losses(match, per_pair, mask_weights_));
    losses.add(term_losses(all, targets, match, options_, per_pair));
    losses.add_failures(match);
    return losses;
  }

 private:
  LossOptions options_;
  MaskCostOptions mask_weights_;
};

}  // namespace

std::shared_ptr<Criterion> make_rfdetr_criterion(const LossOptions& options, const MaskCostOptions& mask_weights) {
  return std::make_shared<RfDetrCriterion>(options, mask_weights);
}

}  // namespace detr
