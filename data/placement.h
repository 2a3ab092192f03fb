// Public API: how an object follows its image through a crop, a scaling, a flip or a mosaic. Link detr::data.
#pragma once

#include "data/types.h"

namespace detr {

// The part `from` of an image is shown at `to` in a new one.
struct Placement {
  Box from, to;
  int width, height;      // of the new image
  bool mirrored = false;  // the whole new image, afterwards
};

// Of an image that only changes its size.
Placement scaling(int old_width, int old_height, int width, int height);

// What lies outside `from` is cut off a box or a mask, but points are kept wherever they fall. A number stays as it is.
Box placed(const Box& box, const Placement& placement);
Mask placed(const Mask& mask, const Placement& placement);
Fields placed(const Fields& fields, const Placement& placement);

// Nothing if none of it is shown.
std::optional<Object> placed(const Object& object, const Placement& placement);

}  // namespace detr
