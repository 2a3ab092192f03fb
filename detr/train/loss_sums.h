// The losses of the steps since the last report, under whatever names the criterion gives. They are kept on the device,
// so that no step waits for them.
#pragma once

#include "detr/network.h"
#include "detr/train/step_report.h"
#include "detr/weights/formats/stored_tensors.h"

namespace detr {

// What a batch, or a part of one, came to.
struct BatchLoss {
  Losses losses;
  at::Tensor total;
};

class LossSums {
 public:
  explicit LossSums(const at::TensorOptions& floats);

  // A step's losses as one tensor, which may be summed over batches and processes. The first call fixes the names.
  at::Tensor row_of(const BatchLoss& loss);
  // bool: a matching failed, or the loss is not finite.
  static at::Tensor is_bad(const at::Tensor& row);

  void add(const at::Tensor& row, const at::Tensor& gradient_norm, const at::Tensor& skipped) const;

  // These wait for the device.
  StepReport take_report();
  [[nodiscard]] int64_t skipped_in_a_row() const;

  // For a checkpoint. All but the named losses must be there to load, and are copied into these.
  [[nodiscard]] NamedTensors fixed_tensors() const;
  [[nodiscard]] NamedTensors named_tensors() const;
  void load_named(const StoredWeights& stored);

 private:
  void require_same_names(const Losses& losses);

  at::Tensor fixed_, named_;
  std::vector<std::string> names_;
  std::map<std::string, float> resumed_;  // until the first step gives the names their order
};

}  // namespace detr
