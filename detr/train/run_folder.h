// The files that a training run leaves.
#pragma once

#include "detr/train/checkpoints.h"
#include "detr/train/metrics_log.h"
#include "detr/train/run_state.h"
#include "detr/train/step.h"

namespace detr {

// The scores of the model in the run, which a checkpoint that the run fell back to may not know of.
inline constexpr const char* kBestRecord = "best.json";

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
  void start(const RunState& state, bool resumed);

  void save_checkpoint(RunState& state, const Stepper& stepper) const;
  void drop_latest_checkpoint() const { checkpoints_.go_back(); }
  void save_best(const Model& model, const BestModel& best) const;

  // Keeps the weights of a run that stops early, without replacing a validated model. Returns where.
  [[nodiscard]] fs::path save_unfinished(const Model& model, const BestModel& best) const;

  [[nodiscard]] MetricsLog& metrics() { return metrics_; }

 private:
  void lock();
  void refuse_other_run() const;
  void set_old_run_aside() const;

  fs::path path_;
  std::vector<fs::path> made_folders_;  // innermost first
  bool overwrite_, resume_;
  Checkpoints checkpoints_;
  MetricsLog metrics_;
  int lock_ = -1;
};

}  // namespace detr
