// What a poor scanner or a small screenshot does to a page.
#pragma once

#include <opencv2/core/mat.hpp>

#include "base/random.h"

namespace detr {

// Fewer pixels: text that `scale` would bring to the model's height gets 45% to 85% of that.
cv::Mat coarsened(const cv::Mat& image, double scale, Random& random);

// Uneven grey paper, and noise.
void soil(cv::Mat& image, Random& random);

}  // namespace detr
