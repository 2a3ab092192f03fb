#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "data/types.h"

namespace detr {

// The parts of a grey page where rules cross each other, and most of the rows that they make have words in several
// columns. A chart's grid has few words in it, and a frame has no rules across it.
std::vector<Box> find_ruled_grids(const cv::Mat& grey, std::span<const Word> words);

}  // namespace detr
