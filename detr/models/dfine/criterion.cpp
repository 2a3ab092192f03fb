#include "detr/models/dfine/criterion.h"

#include "detr/models/dfine/edges.h"
#include "detr/models/hybrid/criterion.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

constexpr double kDistillationTemperature = 5;

// [L, B, K]: the cross-entropy of each pair's four edges against the two bins on either side of the truth.
at::Tensor edge_errors(const at::Tensor& edges, const Predictions& set, const Pairing& pairing) {
  const at::Tensor bins = set.extras.at("distances")[0][0][0];
  const at::Tensor rough = rows_of_pairs(set.extras.at("rough").expand({edges.size(0), -1, -1, -1}), pairing);
  const at::Tensor wanted = distances_to(rough, wanted_boxes(pairing));
  const at::Tensor below =
      (at::bucketize(wanted, bins, /*out_int32=*/false, /*right=*/true) - 1).clamp(0, bins.size(0) - 2);
  const at::Tensor low = bins.take(below);
  const at::Tensor share_above = ((wanted - low) / (bins.take(below + 1) - low)).clamp(0, 1);
  const auto both = rows_of_pairs(edges, pairing)
                        .unflatten(3, {4, -1})
                        .log_softmax(4)
                        .gather(4, at::stack({below, below + 1}, 4))
                        .unbind(4);
  return -both[0].lerp(both[1], share_above).sum(3);
}

// The matched queries' mean and the others' count as the roots of their numbers.
at::Tensor distillation(const at::Tensor& edges, const Predictions& set, const Pairing& pairing,
                        const at::Tensor& iou) {
  const auto softened = [](const at::Tensor& logits) {
    return (logits / kDistillationTemperature).unflatten(-1, {4, -1}).log_softmax(-1);
  };
  const at::Tensor teacher = softened(set.extras.at("edges").detach()[-1]);
  const at::Tensor divergence = (teacher.exp() * (teacher - softened(edges))).sum({3, 4});
  const at::Tensor trust = with_pairs_set(set.extras.at("teacher").expand_as(divergence), pairing, pairing.query, iou);
  const at::Tensor matched = with_pairs_set(at::zeros_like(trust), pairing, pairing.query, at::ones_like(iou));
  const at::Tensor others = set.extras.contains("live") ? (1 - matched) * set.extras.at("live") : 1 - matched;
  const at::Tensor kinds = at::stack({matched, others});
  const at::Tensor roots = kinds.sum({2, 3}).sqrt();
  const at::Tensor sums = (kinds * (trust * divergence)).sum({2, 3});
  return ((sums / roots.clamp_min(1)).sum(0) / roots.sum(0).clamp_min(1)).sum() *
         (kDistillationTemperature * kDistillationTemperature / 4);
}

class DFineCriterion final : public HybridCriterion {
 public:
  DFineCriterion(const Settings& loss, const LossOptions& options)
      : HybridCriterion(loss, options),
        edge_weight_(loss.number("edge_weight", 0, 1e3)),
        distillation_weight_(loss.number("distillation_weight", 0, 1e3)) {}

 protected:
  [[nodiscard]] Predictions as_trained(const Predictions& set) const override {
    Predictions trained = set;
    trained.boxes = set.boxes.clamp(0, 1);
    trained.extras["teacher"] = set.logits.detach()[-1].amax(2).sigmoid();
    if (!as_transformers()) return trained;
    for (at::Tensor* layers : {&trained.logits, &trained.boxes}) {
      *layers = set.auxiliary ? layers->slice(0, 0, -1) : at::cat({layers->slice(0, 0, -2), layers->slice(0, -1)});
    }
    return trained;
  }

  [[nodiscard]] Losses own_losses(const Predictions& set, const Pairing& all_pairs, const at::Tensor& per_target,
                                  const StepCounts& counts) const override {
    const at::Tensor& every_layer = set.extras.at("edges");
    const int64_t students = every_layer.size(0) - 1;
    // transformers pairs a layer's edges with the boxes of the one before, and leaves out the last matched ones.
    const int64_t layers = as_transformers() && !set.auxiliary ? students : students + 1;
    const int64_t first = as_transformers() ? static_cast<int64_t>(!set.auxiliary) : set.logits.size(0) - layers;
    Pairing pairing{all_pairs.query.narrow(0, first, layers), all_pairs.labels, all_pairs.boxes};
    const at::Tensor boxes = rows_of_pairs(set.boxes.detach().narrow(0, first, layers), pairing);
    const at::Tensor iou =
        box_overlap(box_corners(boxes), box_corners(wanted_boxes(pairing))).iou * pairing.query.ge(0);

    Losses losses;
    losses.add("edge", (edge_errors(every_layer.slice(0, 0, layers), set, pairing) * iou).sum() * per_target,
               edge_weight_);
    pairing.query = pairing.query.slice(0, 0, students);
    losses.add("distillation",
               distillation(every_layer.slice(0, 0, students), set, pairing, iou.slice(0, 0, students)) *
                   set.logits.size(1) / counts.images,
               distillation_weight_);
    return losses;
  }

 private:
  double edge_weight_, distillation_weight_;
};

}  // namespace

std::shared_ptr<Criterion> make_dfine_criterion(const Settings& loss, const LossOptions& options) {
  return std::make_shared<DFineCriterion>(loss, options);
}

}  // namespace detr
