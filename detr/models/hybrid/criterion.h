// The loss of a HybridNetwork. One call of the matcher serves the proposals and every decoder layer.
#pragma once

#include "detr/loss/layer_losses.h"

namespace detr {

// From the setting "label".
LabelLoss read_label_loss(const Settings& loss);

class HybridCriterion : public Criterion {
 public:
  HybridCriterion(const Settings& loss, LossOptions options);

  [[nodiscard]] Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                              const StepCounts& counts) const final;

 protected:
  // For an architecture that trains only some of a set's layers, or has losses of its own. Sums over pairs are to be
  // multiplied by `per_target`.
  [[nodiscard]] virtual Predictions as_trained(const Predictions& set) const { return set; }
  [[nodiscard]] virtual Losses own_losses(const Predictions& /*set*/, const Pairing& /*pairing*/,
                                          const at::Tensor& /*per_target*/, const StepCounts& /*counts*/) const {
    return {};
  }

  // transformers departs from the papers: docs/detectors.md says how.
  [[nodiscard]] bool as_transformers() const { return as_transformers_; }

 private:
  LossOptions options_;
  LabelLoss label_;
  bool as_transformers_, matches_denoising_;
};

}  // namespace detr
