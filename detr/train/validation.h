#pragma once

#include "detr/config/recipe.h"
#include "detr/distributed/group.h"
#include "detr/eval/evaluate.h"

namespace detr {

struct Validation {
  Dataset truth;  // the images that were scored
  std::vector<Detection> detections;
  Scores scores;
};

// Each process runs the model on its shard of the images, and all get the whole result. If one is interrupted, all are.
// An image that can no longer be read is left out with a warning, unless `strict`, or most are.
Validation validate(const Model& model, const Dataset& val, const Recipe& recipe, Group& group, bool strict);

// By which a run keeps its best model. The second breaks ties.
std::pair<double, double> merit(const Scores& scores, const TrainOptions& options);

}  // namespace detr
