// A whole training run: data, steps, validation, and the best model kept.
#pragma once

#include "data/annotations/box_repair.h"
#include "detr/config/recipe.h"
#include "detr/distributed/group.h"
#include "detr/eval/report.h"
#include "detr/train/phases.h"

namespace detr {

struct TrainRequest {
  Recipe recipe;
  std::vector<fs::path> data;
  fs::path out;
  fs::path init;  // a stored model or backbone; empty for random weights
  bool overwrite = false;
  // At most one is above 0. With none, the recipe's epochs.
  double minutes = 0;
  int64_t epochs = 0, steps = 0;
  uint64_t seed = 0;
  std::string device = "cpu";
  BadBoxes bad_boxes = BadBoxes::kRepair;
  Stopwatch command;    // `minutes` counts from its start, and goes on counting when a run is resumed
  bool resume = false;  // with no length given, the run keeps its own
  Launch launch;
};

struct TrainResult {
  int64_t steps = 0, images_seen = 0, skipped_steps = 0, best_step = 0;
  double images_per_second = 0, seconds = 0;
  Scores val{};  // of the best model
  int64_t resumed_from_step = 0;
  bool stopped_early = false;
  PhaseSeconds phases{};
};

// If it is interrupted or fails, a checkpoint and the weights so far are saved before the exception leaves.
TrainResult train(const TrainRequest& request);

}  // namespace detr
