// What a detector's trainer looks at, in the reports of both a run and an evaluation.
#pragma once

#include "detr/eval/tally.h"
#include "detr/scores.h"

namespace detr {

// Precision and recall by class, the best threshold, false alarms, and which classes are taken for which. `counts` are
// the tally at `threshold`.
std::string detector_sections(const Dataset& truth, const std::vector<Detection>& detections, const Scores& scores,
                              const Tally& counts, double threshold);

}  // namespace detr
