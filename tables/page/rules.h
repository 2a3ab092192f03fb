#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "data/types.h"

namespace detr {

// The edges of drawn lines and of fills, as boxes of no height or of no width. A thick line gives several side by side.
// The words say how large text is, and if the picture `shows_them`, what is text.
std::vector<Box> find_rules(const cv::Mat& grey, std::span<const Word> words, bool shows_them = true);

}  // namespace detr
