// Between masks and pictures of a part of them. data.h has those of a whole image.
#pragma once

#include "data/data.h"

namespace detr {

// The pixels of `area`: 255 inside, and else 0.
cv::Mat part_of_mask(const Mask& mask, cv::Rect area);

// From a picture that is not 0 inside, which lies at `corner` in an image of that size.
Mask mask_of_part(const cv::Mat& part, cv::Point corner, cv::Size size);

// One polygon with the mask's pixels. Lines of no width join its pieces and holes.
Polygon outline_of(const Mask& mask);

}  // namespace detr
