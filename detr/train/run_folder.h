// The files that a training run leaves.
#pragma once

#include "detr/train/checkpoints.h"
#include "detr/train/metrics_log.h"
#include "detr/train/run_state.h"
#include "detr/train/step.h"

namespace detr {

class RunFolder {
 public:
  // Writes nothing yet. Throws if another process is training there, or if `path` holds a run that is neither to be
  // resumed nor to be overwritten.
  RunFolder(fs::path path, bool overwrite, bool resume = false);
  // Leaves no lock, and no folder that it made and did not use.
  ~RunFolder();
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  // Makes the folder and keeps other processes out of it. Returns the checkpoint to go on from, if any.
  std::optional<std::string> take();

  // Empty if there is none.
  [[nodiscard]] std::string read_best_record() const;

  // Puts the files back to where they were in that state.
  void start(RunState& state, const Stepper& stepper, bool resumed);

  void save_checkpoint(RunState& state, const Stepper& stepper) const;
  void drop_latest_checkpoint() const { checkpoints_.go_back(); }
  void save_best(const Model& model, const BestModel& best) const;

  // Keeps the weights of a run that stops early, without replacing a validated model. Returns where.
  [[nodiscard]] fs::path save_unfinished(const Model& model, const BestModel& best) const;

  // Only now does a run that was overwritten go.
  void finish(const BestModel& best) const;

  [[nodiscard]] MetricsLog& metrics() { return metrics_; }

 private:
  void lock();
  void refuse_other_run() const;
  void set_old_run_aside() const;
  void remove_previous_run() const;

  fs::path path_;
  std::vector<fs::path> made_folders_;  // innermost first
  bool overwrite_, resume_;
  Checkpoints checkpoints_;
  MetricsLog metrics_;
  int lock_ = -1;
};

}  // namespace detr
