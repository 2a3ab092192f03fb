// A whole training run: data, steps, validation, and the best model kept.
#pragma once

#include "base/files.h"
#include "detr/config/recipe.h"
#include "detr/detr.h"
#include "detr/distributed/group.h"
#include "detr/train/schedule.h"

namespace detr {

// What a caller asked for, and what its names came to.
struct TrainRequest {
  const Training& asked;
  Recipe recipe;
  Launch launch;
  std::string device;
  fs::path init;      // empty for random weights
  Stopwatch command;  // `minutes` counts from its start, and goes on counting when a run is resumed
};

TrainResult run_training(const TrainRequest& request);

}  // namespace detr
