#pragma once

#include "data/annotations/json_file.h"

namespace detr {

// An entry's "segmentation" in that image: polygons, or either kind of RLE. Nothing if it has none. It is a ReadMask.
// Without `checks_runs`, compressed ones are first checked when they are used.
std::optional<Mask> read_segmentation(const JsonEntry& entry, const Sample& sample, bool checks_runs = true);

}  // namespace detr
