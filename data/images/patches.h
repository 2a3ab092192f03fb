#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

namespace detr {

struct Patch {
  int left, top, right, bottom;  // the last two lie just outside
  int area;
};

// The 8-connected patches of 255 in an image of 0 and 255. Unlike OpenCV's function, it works on runs of ink
// and makes no image of labels.
std::vector<Patch> find_patches(const cv::Mat& ink);

}  // namespace detr
