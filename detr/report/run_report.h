// A run's report.html.
#pragma once

#include "detr/train/run_state.h"

namespace detr {

// From the state and the run's metrics.jsonl.
void write_run_report(const fs::path& run, const RunState& state);

// For BestModel::html: precision and recall by class, and the worst images. A detection counts from `threshold`.
std::string validation_report(const Dataset& truth, const std::vector<Detection>& detections, const Scores& scores,
                              double threshold);

}  // namespace detr
