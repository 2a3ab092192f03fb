#pragma once

#include <opencv2/core/mat.hpp>

#include "data/types.h"

namespace detr {

// The words of a level grey image of a table, each with its confidence. Print that cannot be read is U+FFFD.
std::vector<Word> recognise_words(const cv::Mat& grey, const std::string& language);

}  // namespace detr
