// How far a run has come, and the learning rate there.
#pragma once

#include <cstdint>
#include <utility>

#include "base/stopwatch.h"
#include "detr/config/recipe.h"

namespace detr {

// A run lasts either a number of steps, or until the whole command has taken some seconds.
struct Budget {
  int64_t steps = 0;
  double seconds = 0;
};

struct Position {
  int64_t steps = 0;            // done
  double training_seconds = 0;  // spent on them
  double command_seconds = 0;   // since the command began
  double closing_seconds = 0;   // expected for the last validation and saving
};

// From 0 to 1, which ends the run.
double fraction_done(const Budget& budget, const Position& position);

// Rises over the warm-up, which takes at most a tenth of the run; drops at even intervals; and
// over the last part falls in a line to 0.
double learning_rate(const OptimizerOptions& options, int64_t steps_done, double fraction);

}  // namespace detr
