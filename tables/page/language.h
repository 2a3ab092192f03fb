#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "data/types.h"

namespace detr {

// Of Tesseract's installed languages, one that reads those lines of text better than they were. Empty if none does.
// A first reader that `knows_latin` can be bettered only in other scripts.
std::string better_language(std::span<const cv::Mat> lines, std::span<const std::vector<Word>> first_read,
                            bool knows_latin);

}  // namespace detr
