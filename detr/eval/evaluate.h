// Runs a model over a data set, and scores it.
#pragma once

#include "detr/eval/report.h"
#include "detr/eval/runner.h"
#include "detr/eval/table_scores.h"

namespace detr {

// The detections of every sample, with the data set's categories, which are matched to the model's by name. With
// `faults`, an image that cannot be read has none, and its place there says why.
std::vector<Detection> detect_all(const Runner& model, const Dataset& dataset, bool with_words = false,
                                  std::vector<std::string>* faults = nullptr);

Scores score(const Dataset& truth, const std::vector<Detection>& detections, int max_detections = kCocoMaxDetections);

// The data sets that were joined into one.
struct JoinedSets {
  std::vector<std::string> names;
  std::vector<double> weights;
  std::map<Id, size_t> set_of_image;
};

// Nothing for a single set. `tables` has an outcome for each image, or none at all.
std::vector<SetScores> score_sets(const Dataset& truth, const std::vector<Detection>& detections,
                                  std::span<const TableOutcome> tables, const JoinedSets& sets,
                                  int max_detections = kCocoMaxDetections);

// Warns if a perfect model could not score 1, because an image has more objects than are scored.
void warn_of_crowded_images(const Dataset& truth, int max_detections = kCocoMaxDetections);

}  // namespace detr
