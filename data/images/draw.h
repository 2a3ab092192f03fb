#pragma once

#include <opencv2/core/mat.hpp>

#include "data/dataset.h"

namespace detr {

// A copy of a BGR image, enlarged if it is small, with each detection outlined in its class's colour and a
// legend below. Labels beside the boxes would bury a table's text.
cv::Mat draw_detections(const cv::Mat& image, const std::vector<Detection>& detections,
                        const std::vector<Category>& categories);

// Labels, in the form that is drawn.
std::vector<Detection> as_detections(const std::vector<Object>& objects);

}  // namespace detr
