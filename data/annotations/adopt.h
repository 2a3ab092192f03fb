// Labels that a caller made get the checks that those from a file get.
#pragma once

#include "data/annotations/box_repair.h"
#include "data/data.h"

namespace detr {

// Also fills in the names, sizes and areas that were left out.
Dataset adopt(Dataset dataset, BadBoxes bad_boxes);

// The sample after `transform`. It holds its pixels, and has no words. Boxes are clipped without a warning.
Sample transformed(const Sample& sample, size_t classes, const Transform& transform, uint64_t seed);

}  // namespace detr
