// Resizing as DETR and Table Transformer do it. Their weights are sensitive to the difference.
#pragma once

#include <opencv2/core/mat.hpp>

#include "data/options.h"

namespace detr {

// `scale` multiplies the side that decides the size, if one does.
cv::Size resized_size(cv::Size size, const Resizing& resizing, double scale = 1);

// An 8-bit BGR image as RGB of `size`, equal to Pillow's `resize` in every bit.
cv::Mat resample_to_rgb(const cv::Mat& bgr, cv::Size size, Filter filter);

}  // namespace detr
