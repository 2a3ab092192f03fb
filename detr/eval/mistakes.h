// What went wrong in each image, by kind.
#pragma once

#include "detr/eval/table_scores.h"

namespace detr {

// `tables` has an outcome for each image, or none at all.
std::vector<ImageScores> score_images(const Dataset& truth, const std::vector<Detection>& detections, double threshold,
                                      std::span<const TableOutcome> tables);

}  // namespace detr
