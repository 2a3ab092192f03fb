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
  // Takes over the parameters' memory and gradients. Only matrices and convolutions decay.
  AdamW(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options);

  struct Outcome {
    at::Tensor gradient_norm;  // before clipping
    at::Tensor skipped;        // bool
  };

  // Updates the parameters, unless `veto` (a bool scalar) is set or a gradient is not finite, and clears the
  // gradients. The device decides, so the host does not wait.
  Outcome step(double learning_rate, const at::Tensor& veto);

 private:
  OptimizerOptions options_;
  int64_t decaying_ = 0;  // how many of the values, which come first
  at::Tensor values_, gradients_, mean_, variance_, steps_;
};

}  // namespace detr
