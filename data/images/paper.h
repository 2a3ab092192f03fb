#pragma once

#include <opencv2/core/mat.hpp>

namespace detr {

// Makes a BGR image dark on white, if it is light on dark, or if its paper is grey or unevenly lit. Returns whether
// the paper was not white, which is a sign of a camera or a scanner.
bool whiten_paper(cv::Mat& image);

}  // namespace detr
