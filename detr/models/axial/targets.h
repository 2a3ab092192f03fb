// Which targets a set of predictions is trained on, and how much each counts.
#pragma once

#include "detr/network.h"

namespace detr {

enum class TargetGroup : uint8_t {
  kAll,
  kLines,  // those that cross the whole labelled area, such as rows and columns
  kCells,  // the others, such as spanning cells
};

// A float32 scalar.
at::Tensor count_lines(const Targets& targets);

// The targets of `group`, moved to the front of each image's row.
Targets select_targets(const Targets& targets, TargetGroup group);

// [B, C]: an image's one header counts for more than one of its twenty rows.
at::Tensor class_weights(const Targets& targets, int64_t classes);

// Targets of several classes with one box, such as a row that is also the header, share a query: two would have to
// agree on which is which. The lowest class is matched, and the others follow it.
Match match_each_box_once(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                          int64_t copies);

}  // namespace detr
