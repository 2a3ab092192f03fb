// Contrastive denoising (Zhang et al., 2022): in training, further queries start from noisy copies of the targets.
// Those that were moved a little are to restore their target, and those that were moved more are to find nothing.
#pragma once

#include "detr/models/hybrid/options.h"
#include "detr/network.h"

namespace detr {

// N slots hold groups, each of which has a near and then a far copy of every target. How many groups there are depends
// on the fullest image. With fixed shapes N does not, and the slots left over are idle.
struct NoisyQueries {
  at::Tensor labels;  // int64 [B, N]; the number of classes where an image has no such target
  at::Tensor boxes;   // [B, N, 4]
  at::Tensor groups;  // float32 [N], from 1
  // For the criterion: "query" [B, N] is the slot itself for a near copy, and else -1; "labels" and "wanted" are its
  // target's; "live" [N] is false for an idle slot; and "copies" is the number of groups.
  NamedTensors truth;
};

NoisyQueries noisy_queries(const Targets& targets, int64_t classes, const DenoisingOptions& options, bool fixed_shapes);

}  // namespace detr
