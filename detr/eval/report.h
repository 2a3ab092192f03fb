// Scores as the command line and metrics.jsonl show them.
#pragma once

#include <string>

#include "detr/config/settings.h"
#include "detr/eval/coco_metrics.h"

namespace detr {

// Means over some of a data set's tables.
struct GritsGroup {
  std::string name;
  size_t tables = 0;
  double top = 0, con = 0, loc = 0, exact = 0;
};

struct Scores {
  CocoMetrics metrics;
  std::vector<Category> categories;
  size_t images;
  std::vector<GritsGroup> grits;  // empty unless asked for; all tables come first
};

Json to_json(const Scores& scores);
std::string to_table(const Scores& scores);

}  // namespace detr
