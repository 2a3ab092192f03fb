// The losses of matched pairs of query and target.
#pragma once

#include "detr/network.h"

namespace detr {

// Each copy of each target with its query. The first five are [L, B, copies * T, ...], and harmless where unmatched.
struct Pairs {
  at::Tensor matched, query, labels, boxes;
  at::Tensor weight;      // 0 where unmatched
  at::Tensor per_target;  // the scalar that every sum is multiplied by
  at::Tensor by_class;    // [B, C], or undefined
};

struct PairWeights {
  at::Tensor targets;  // in the whole step, and at least 1
  int64_t copies = 1;
  at::Tensor by_class;  // [B, C]: makes some classes of an image count for more; may be undefined
};

Pairs pair_up(const Match& match, const Targets& targets, const PairWeights& weights);

// "label", "l1" and "giou". With softmax costs the label loss is DETR's cross-entropy. With focal costs it is a binary
// cross-entropy towards each matched box's IoU, in which easy negatives count little.
Losses pair_losses(const Predictions& predictions, const Pairs& pairs, const LossOptions& options,
                   const StepCounts& counts);

}  // namespace detr
