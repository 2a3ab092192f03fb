#pragma once

#include "data/types.h"

namespace detr {

struct FittedSize {
  int height, width;
  int tile;  // as augmentation.tile
};

// The shape of the usual picture, and enough pixels for its small objects, from `usual_side` up. Where that would be
// too many, the pictures are cut into tiles. The sides are multiples of `step`.
FittedSize size_for(const Dataset& train, double usual_side, int step);

}  // namespace detr
