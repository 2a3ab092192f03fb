// One training step: batch, model, matcher, loss, optimizer.
#pragma once

#include <functional>
#include <memory>

#include "data/batch.h"
#include "detr/config/recipe.h"
#include "detr/distributed/group.h"
#include "detr/train/phases.h"
#include "detr/train/step_report.h"
#include "detr/weights/formats/stored_tensors.h"
#include "detr/zoo/model.h"

namespace detr {

class GraphRecorder;
struct GraphLesson;

bool trains_in_bfloat16(const Model& model, const Recipe& recipe);

class Stepper {
 public:
  // `model`, and any group of processes, must outlive the stepper.
  Stepper(const Model& model, const Recipe& recipe, Group* group = nullptr);
  ~Stepper();
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  // The multiple to which a loader should pad images for this stepper.
  [[nodiscard]] int batch_padding() const;

  // A step with a cost, loss or gradient that is not finite changes nothing, and is counted.
  void step(const Batch& batch, double learning_rate);

  // One step on the batches, and those of the other processes, as if they were one.
  void step(std::span<const Batch> batches, double learning_rate);

  // One step of a layout model, on so many pages of this process. Each part is made and learned from on one thread.
  using LessonOf = std::function<GraphLesson(int64_t first_page, int64_t end_page)>;
  void step(int64_t pages, const LessonOf& lesson_of, double learning_rate);

  // Makes the same operations on the same shapes whatever the data, as a GPU always does. It costs a CPU time.
  void fix_shapes();

  // Records steps with this, as is done on a GPU by default.
  void record_with(std::unique_ptr<GraphRecorder> recorder);

  // Restarts the random numbers that dropout draws.
  void seed(uint64_t seed) const;

  // Calls `work` while the model has the EMA of its weights.
  void with_ema(const std::function<void()>& work) const;

  // The model, the optimizer and `state`, as a checkpoint that lacks only its checksum.
  [[nodiscard]] std::string save(std::string_view state) const;
  void load(const StoredWeights& stored, const std::string& file);

  // Of the last step, by parameter, on the device.
  [[nodiscard]] NamedTensors gradients() const;

  // Since the last call.
  PhaseSeconds take_phase_seconds();

  // These wait for the device.
  StepReport read_report();
  [[nodiscard]] int64_t skipped_in_a_row() const;

  // How many steps ran wholly as CUDA graphs.
  [[nodiscard]] int64_t replayed_steps() const;

 private:
  struct State;

  void try_step(std::span<const Batch> batches, double learning_rate);

  std::unique_ptr<State> state_;
};

}  // namespace detr
