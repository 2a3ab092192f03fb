// Rendered tables among a user's own, so that a model that is fine-tuned on a few keeps what it knew.
#pragma once

#include "detr/train/training_data.h"

namespace detr {

// They become this share of the training images. An epoch stays one pass over the user's own.
void add_replay(TrainingData& data, double share);

}  // namespace detr
