// Public API.
#pragma once

#include <cstdint>

namespace detr {

enum class ClassCost : uint8_t {
  kSoftmax,  // minus the probability of the target's class, as in DETR
  kFocal,    // the focal loss of calling the class present, less that of calling it absent
};

// cost = class_weight * class cost + l1_weight * L1 distance - giou_weight * GIoU.
// Weights are finite and not negative, and at least one is above 0.
struct CostOptions {
  ClassCost class_cost = ClassCost::kSoftmax;
  float class_weight = 1;
  float l1_weight = 5;
  float giou_weight = 2;
  float focal_alpha = 0.25F;
  float focal_gamma = 2;
};

// Of masks at sampled points: the mean binary cross-entropy, and 1 less the Dice coefficient.
struct MaskCostOptions {
  float mask_weight = 5;
  float dice_weight = 5;
};

enum class Solver : uint8_t {
  kNative,  // rectangular shortest augmenting paths, on the device that holds the costs
  kDlib,    // dlib's square integer solver, on the host: far slower, and independent of ours
};

struct AssignOptions {
  int64_t copies = 1;  // how many queries each target is given
  Solver solver = Solver::kNative;
};

}  // namespace detr
