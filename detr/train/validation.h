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

// What validation takes, by a short trial. All processes get the same answer.
double seconds_for_an_image(const Model& model, const Dataset& val, Group& group);

// A model like this one, with the weights of the run's best, which only the first process reads.
Model best_model_of(const fs::path& run, const Model& like, Group& group);

// By which a run keeps its best model: of several data sets, their weighted mean. The second breaks ties.
std::pair<double, double> merit(const Scores& scores, const TrainOptions& options);

}  // namespace detr
