// A whole training run: data, steps, validation, and the best model kept.
#pragma once

#include "base/files.h"
#include "detr/config/recipe.h"
#include "detr/detr.h"
#include "detr/distributed/group.h"
#include "detr/train/run_state.h"

namespace detr {

struct Checkpoint;

// Called only in the first process. Either may be empty.
struct RunObserver {
  // What to keep about a new best model, as BestModel::html. A detection counts from `threshold`.
  std::function<std::string(const Dataset& truth, const std::vector<Detection>&, const Scores&, double threshold)>
      describe_best;
  // At the start, and after each checkpoint.
  std::function<void(const fs::path& run, const RunState&)> saved;
};

// What a caller asked for, and what its names came to.
struct TrainRequest {
  const Training& asked;
  Recipe recipe;
  Launch launch;
  std::string device;
  std::shared_ptr<const Checkpoint> init;  // null for random weights
  Stopwatch command;  // `minutes` counts from its start, and goes on counting when a run is resumed
  RunObserver observer;
  bool scores_start = false;  // `init` has all the classes, so it is the model to beat
};

TrainResult run_training(TrainRequest request);

}  // namespace detr
