// One training step: batch, model, matcher, loss, optimizer.
#pragma once

#include <memory>

#include "data/batch.h"
#include "detr/model/model.h"

namespace detr {

// The steps since the last reading. Losses are means over those that were not skipped.
struct StepReport {
  double loss, label, l1, giou, edges, gradient_norm;
  int64_t steps, skipped;
  int64_t skipped_in_a_row;  // up to now, across readings
};

// The multiple to which a loader should pad images for this stepper.
int batch_padding(const Recipe& recipe, const std::string& device);

class Stepper {
 public:
  // `model` must outlive the stepper.
  Stepper(const Model& model, const Recipe& recipe);
  ~Stepper();
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  // A step with a cost, loss or gradient that is not finite changes nothing, and is counted.
  void step(const Batch& batch, double learning_rate);

  // The one place that reads from the device.
  StepReport read_report();

  // How many steps ran as one CUDA graph.
  [[nodiscard]] int64_t replayed_steps() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detr
