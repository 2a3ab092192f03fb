#include "detr/models/axial/criterion.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/stack.h>

#include "detr/loss/pairs.h"
#include "detr/loss/terms.h"
#include "detr/models/axial/network.h"
#include "detr/models/axial/targets.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

// Beside the pointers, whose weight it shares.
constexpr double kLinkWeight = 3;

// A step with fewer is normalised as if it had this many.
constexpr int kFewestTargets = 8;

// Cross-entropy against the two tokens on either side of each true edge. `edges` is [L, B, pairs, 2].
at::Tensor edge_loss(const at::Tensor& logits, const Pairs& pairs, const at::Tensor& edges) {
  const int64_t count = logits.size(-1);
  const at::Tensor rows = logits.gather(3, pairs.query.unsqueeze(2).unsqueeze(-1).expand({-1, -1, 2, -1, count}));
  const at::Tensor position = ((edges.transpose(2, 3).unsqueeze(-1) * count) - 0.5).clamp_(0, count - 1);
  const at::Tensor wanted = (at::arange(count, edges.options()) - position).abs_().neg_().add_(1).clamp_min_(0);
  return -(wanted.mul_(pairs.weight.unsqueeze(2).unsqueeze(-1)) * rows.log_softmax(-1, at::kFloat)).sum();
}

// Two neighbouring cells are linked if one target holds both their centres.
at::Tensor link_loss(const NamedTensors& extras, const Targets& targets) {
  const at::Tensor real = real_targets(targets);
  const std::vector<at::Tensor> corners = box_corners(targets.boxes).unsqueeze(2).unbind(-1);
  const auto holds = [&](const at::Tensor& centres, int axis) {  // [B, T, cells]
    return (real.unsqueeze(2) & centres.unsqueeze(1).gt(corners[axis]) & centres.unsqueeze(1).lt(corners[axis + 2]))
        .to(at::kFloat);
  };
  const auto with_next = [](const at::Tensor& held) { return held * at::constant_pad_nd(held, {-1, 1}); };
  const at::Tensor across = holds(extras.at(kColumnCentres), 0);
  const at::Tensor down = holds(extras.at(kRowCentres), 1);
  const at::Tensor wanted = at::stack({down.mT().bmm(with_next(across)), with_next(down).mT().bmm(across)}, -1);
  return at::binary_cross_entropy_with_logits(extras.at(kLinks), wanted.clamp_max(1), {}, {}, at::Reduction::Sum);
}

class AxialCriterion final : public Criterion {
 public:
  AxialCriterion(const Settings& loss, LossOptions options)
      : options_(std::move(options)),
        edge_weight_(loss.number("edge_weight", 0, 1e3)),
        cell_weight_(loss.number("cell_weight", 0, 1e3)),
        line_copies_(loss.integer("line_copies", 1, 64)) {}

  [[nodiscard]] at::Tensor count(const Targets& targets) const override { return count_lines(targets).view({1}); }

  [[nodiscard]] Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                              const StepCounts& counts) const override {
    Losses all;
    if (!sets.back().extras.contains(kLinks)) {
      for (const Predictions& set : sets) all.add(losses_of(set, targets, TargetGroup::kAll, counts.targets));
      return all;
    }
    const Targets lines = select_targets(targets, TargetGroup::kLines);
    const at::Tensor line_count = counts.own[0];
    for (size_t i = 0; i + 1 < sets.size(); ++i) all.add(losses_of(sets[i], lines, TargetGroup::kLines, line_count));
    const Targets others = select_targets(targets, TargetGroup::kCells);
    all.add(losses_of(sets.back(), others, TargetGroup::kCells, counts.targets - line_count), "", cell_weight_);
    return all;
  }

 private:
  // `targets` are those of `group`, of which the whole step has `count`.
  [[nodiscard]] Losses losses_of(const Predictions& set, const Targets& targets, TargetGroup group,
                                 const at::Tensor& count) const {
    const int64_t copies = set.auxiliary ? line_copies_ : 1;
    const bool lines = group == TargetGroup::kLines;
    const Match found = lines && targets.labels.size(1) > 0 ? match_each_box_once(set, targets, options_, copies)
                                                            : match_predictions(set, targets, options_, copies);
    const at::Tensor by_class = lines ? class_weights(targets, set.logits.size(-1)) : at::Tensor();
    const Pairs pairs = pair_up(found, targets, {count.clamp_min(kFewestTargets), copies, by_class});

    Losses losses = pair_losses(set, pairs, options_, {});
    if (set.extras.contains(kXEdges)) {
      const at::Tensor corners = box_corners(pairs.boxes);
      losses.add("edge",
                 edge_loss(set.extras.at(kXEdges), pairs, corners.slice(-1, 0, 4, 2)) +
                     edge_loss(set.extras.at(kYEdges), pairs, corners.slice(-1, 1, 4, 2)),
                 edge_weight_);
    }
    if (set.extras.contains(kLinks)) {
      losses.add("edge", link_loss(set.extras, targets) * pairs.per_target * kLinkWeight, edge_weight_);
    }
    losses.add(term_losses(set, targets, found, options_, pairs.per_target));
    losses.add_failures(found);
    return losses;
  }

  LossOptions options_;
  double edge_weight_, cell_weight_;
  int64_t line_copies_;
};

}  // namespace

std::shared_ptr<Criterion> make_axial_criterion(const Settings& loss, const LossOptions& options) {
  return std::make_shared<AxialCriterion>(loss, options);
}

}  // namespace detr
