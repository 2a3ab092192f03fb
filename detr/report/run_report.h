// report.html: one file, with no script and nothing to fetch.
#pragma once

#include "detr/train/run_state.h"

namespace detr {

// `metrics` is the content of metrics.jsonl.
std::string run_report(const std::string& name, const RunState& state, std::string_view metrics);

// For BestModel::html: precision and recall by class, and the worst images. A detection counts from `threshold`.
std::string validation_report(const Dataset& truth, const std::vector<Detection>& detections, const Scores& scores,
                              double threshold);

}  // namespace detr
