// AdamW with clipping, over one flat buffer: a step is a few operations, however many tensors a model has.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "detr/config/recipe.h"

namespace detr {

// Moves float tensors into one buffer, of which they become views with their old strides.
at::Tensor gather_into_one(const std::vector<at::Tensor>& tensors);

class AdamW {
 public:
  // Takes over the tensors' memory. `backbone` learns at the options' share of the rate.
  AdamW(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options,
        const std::vector<at::Tensor>& backbone = {});

  // Kept on the device, where a recorded step finds it.
  void set_learning_rate(double rate) { rate_.fill_(rate); }

  struct Outcome {
    at::Tensor gradient_norm;  // before clipping
    at::Tensor skipped;        // bool
  };

  // Updates the parameters by the gradient of `loss`, unless that is not finite or `veto` (a bool scalar) is set.
  // The device decides, so the host does not wait.
  Outcome step(const at::Tensor& loss, const at::Tensor& veto);

 private:
  // A range of the buffer.
  struct Group {
    int64_t first, last;
    double rate_share, weight_decay;
  };

  void differentiate(const at::Tensor& loss);

  OptimizerOptions options_;
  std::vector<Group> groups_;
  std::vector<at::Tensor> parameters_, gradient_views_;
  at::Tensor values_, gradients_, mean_, variance_, steps_, rate_;
};

}  // namespace detr
