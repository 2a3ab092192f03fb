#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

namespace detr {

struct Patch {
  int left, top, right, bottom;  // the last two lie just outside
  int area;
};

// The 8-connected patches of 255 in an image of 0 and 255. It works on runs of ink and makes no image of labels,
// which on a page of text is most of the time of OpenCV's function.
std::vector<Patch> find_patches(const cv::Mat& ink);

}  // namespace detr
