// AdamW, and Muon for matrices, with clipping, over one flat buffer: a step is a few operations, however many tensors a
// model has.
#pragma once

#include "detr/config/recipe.h"
#include "detr/train/gradients.h"

namespace detr {

// Moves float tensors into one buffer, of which they become views with their old strides.
at::Tensor gather_into_one(const std::vector<at::Tensor>& tensors);

class Optimizer {
 public:
  // Takes over the tensors' memory. `backbone` learns at the options' scale of the rate.
  Optimizer(const std::vector<at::Tensor>& parameters, const OptimizerOptions& options,
            const std::vector<at::Tensor>& backbone = {}, Group* processes = nullptr);

  // Kept on the device, where a recorded step finds it.
  void set_learning_rate(double rate) { rate_.fill_(rate); }

  struct Outcome {
    at::Tensor gradient_norm;  // before clipping
    at::Tensor skipped;        // bool
  };

  // Updates the parameters by the gradient of `loss`, unless that is not finite or `veto` (a bool scalar) is set.
  // The device decides, so the host does not wait.
  Outcome step(const at::Tensor& loss, const at::Tensor& veto);

  // The two halves of `step`, for the sum of several losses.
  void add_gradients(const at::Tensor& loss, Turn turn) { gradients_.add(loss, turn); }
  Gradients& gradients() { return gradients_; }
  Outcome update(const at::Tensor& veto);

  // The buffers all have the layout of `values`.
  [[nodiscard]] const at::Tensor& values() const { return values_; }
  [[nodiscard]] const at::Tensor& mean() const { return mean_; }
  [[nodiscard]] const at::Tensor& variance() const { return variance_; }
  [[nodiscard]] const at::Tensor& updates() const { return steps_; }

 private:
  // A range of the buffer.
  struct Part {
    int64_t first, last;
    double lr_scale, weight_decay;
  };

  // A range of matrices of one shape.
  struct MuonPart {
    int64_t first, last, rows, columns;
  };

  // `go` is 1, or 0 for a step that is skipped.
  void update_matrices(const at::Tensor& go, const std::optional<at::Tensor>& excess);

  std::vector<at::Tensor> arrange(const std::vector<at::Tensor>& parameters, const std::vector<at::Tensor>& backbone);

  OptimizerOptions options_;
  std::vector<Part> parts_;
  std::vector<MuonPart> muon_parts_;
  std::vector<at::Tensor> parameters_;
  at::Tensor values_, mean_, variance_, steps_, rate_;
  Gradients gradients_;
};

}  // namespace detr
