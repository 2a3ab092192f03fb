// Scores as the command line and metrics.jsonl show them.
#pragma once

#include <string>

#include "base/json.h"
#include "detr/eval/coco_metrics.h"

namespace detr {

Json to_json(const Scores& scores);

}  // namespace detr
