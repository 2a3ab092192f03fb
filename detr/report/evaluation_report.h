// The page of `detr eval --report`.
#pragma once

#include "base/files.h"
#include "detr/eval/table_scores.h"

namespace detr {

struct ModelResults {
  Scores scores{};
  std::vector<Detection> detections;
  double threshold = 0;
  PredictTable table_of;  // empty without GriTS
};

// `before` counts only if the scores have a baseline.
std::string evaluation_report(const Dataset& truth, const ModelResults& results, const ModelResults& before);

bool is_evaluation_report(const fs::path& file);

}  // namespace detr
