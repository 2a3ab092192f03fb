#pragma once

#include <opencv2/core/mat.hpp>

#include "base/random.h"

namespace detr::synth {

// Makes a clean BGR picture look scanned or photographed, and then levelled. Nothing moves by more than two pixels.
void wear(cv::Mat& picture, Random& random);

// The black that a scanner leaves beside a sheet.
void add_scanner_edge(cv::Mat& page, Random& random);

}  // namespace detr::synth
