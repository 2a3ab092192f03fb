// The settings that a built-in recipe leaves to the run.
#pragma once

#include "detr/train/first_state.h"

namespace detr {

// A small model's batch grows with the machine, and fine-tuning on a few tables has its own rate. A setting that
// somebody chose stays, as do those of a resumed run.
TrainRequest with_recipe_fitted(TrainRequest request, const TrainingData& data, const StoredRun* stored, Group& group);

}  // namespace detr
