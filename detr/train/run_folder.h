// The files that a training run leaves.
#pragma once

#include "detr/eval/report.h"
#include "detr/model/model.h"
#include "detr/train/schedule.h"
#include "detr/train/step.h"

namespace detr {

class RunFolder {
 public:
  // Writes nothing yet. Throws if `path` holds a run already, unless `overwrite`.
  RunFolder(fs::path path, bool overwrite);

  void start(const Recipe& recipe) const;
  void log_steps(const Position& position, int64_t images, double learning_rate, const StepReport& report) const;
  void log_validation(const Position& position, const Scores& scores) const;
  void save_best(const Model& model) const;

  // Keeps the weights of a run that stops early, without replacing a validated model. Returns where.
  [[nodiscard]] fs::path save_unfinished(const Model& model) const;

 private:
  fs::path path_;
};

}  // namespace detr
