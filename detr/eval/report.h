// Scores as the command line and metrics.jsonl show them.
#pragma once

#include <string>

#include "base/json.h"
#include "detr/eval/coco_metrics.h"

namespace detr {

Json to_json(const Scores& scores);

// Over all images, by kind.
std::map<std::string, int64_t> count_errors(const Scores& scores);

// These two need a baseline.
double change_of(const Scores& scores, size_t image);
std::string comparison_text(const Scores& scores);

}  // namespace detr
