// Scores as the command line and metrics.jsonl show them.
#pragma once

#include <string>

#include "detr/config/settings.h"
#include "detr/eval/coco_metrics.h"

namespace detr {

struct Scores {
  CocoMetrics metrics;
  std::vector<Category> categories;
  size_t images;
};

Json to_json(const Scores& scores);
std::string to_table(const Scores& scores);

}  // namespace detr
