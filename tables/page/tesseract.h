#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "data/types.h"

namespace detr {

// Tesseract's page segmentation modes. The raw one gives some text even for what it would not take for a line.
enum class LineMode : uint8_t { kLine = 7, kRawLine = 13 };

// The words of each grey image, which holds one line of text. One process of Tesseract reads them all.
std::vector<std::vector<Word>> recognise_lines(std::span<const cv::Mat> lines, const std::string& language,
                                               LineMode mode);

// Below 0 if there are none.
double least_confidence(const std::vector<Word>& words);

std::vector<std::string> installed_languages();

}  // namespace detr
