#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>

namespace detr {

// The height in pixels of the digits and capitals on a grey page, or nothing if it has too little text.
// It tells a scan's resolution, which the pixel size alone does not.
std::optional<double> text_height(const cv::Mat& grey);

}  // namespace detr
