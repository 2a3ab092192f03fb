// One answer from several that describe the same objects.
#pragma once

#include "detr/network.h"

namespace detr {

// Added to the logit of a box that repeats a better one.
inline constexpr double kRepeatPenalty = -4;

// [B, Q, Q] from boxes [B, Q, 4]: above 0 where two overlap by more than that IoU.
at::Tensor overlap_beyond(const at::Tensor& boxes, double iou);

// Of each answer's last layer; its extras have a row a query. Boxes of one class that overlap by more than `iou` are
// one object: the surest gets the answers' mean score and box, and the others the penalty. The result has as many
// queries as one answer.
Predictions consensus_of(const std::vector<Predictions>& answers, double iou);

}  // namespace detr
