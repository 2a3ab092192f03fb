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
Validation validate(const Model& model, const Dataset& val, const JoinedSets& sets, const Recipe& recipe, Group& group,
                    bool strict);

// How many of the images can be validated on in so many seconds, by a trial. All processes get the same answer.
size_t images_with_time_for(double seconds, const Model& model, const Dataset& val, Group& group);

// By which a run keeps its best model: of several data sets, their weighted mean. The second breaks ties.
std::pair<double, double> merit(const Scores& scores, const TrainOptions& options);

}  // namespace detr
