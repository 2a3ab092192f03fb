#pragma once

#include <opencv2/core/mat.hpp>

#include "predict/predictor.h"

namespace detr {

// What the model finds in a BGR image of a table, with TableParts for categories. One that is far longer or wider than
// the model has learned from is read in overlapping tiles, so that it keeps its resolution.
std::vector<Detection> detect_parts(const Predictor& model, const std::vector<int>& parts, const cv::Mat& image,
                                    const std::vector<Word>& words);

}  // namespace detr
