#pragma once

#include "data/annotations/json_file.h"

namespace detr {

// The pixels of a region that was painted with Label Studio's brush. Throws an InputError that names no place.
Mask read_brush_strokes(const JsonEntry& region, const Sample& sample);

}  // namespace detr
