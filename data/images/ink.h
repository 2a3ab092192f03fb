// Where a page has print.
#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "data/types.h"

namespace detr {

enum class BoxFit : uint8_t { kLoose, kTight };

// From 0 to 1: the words whose boxes hold strokes, with few just outside. The page's own words are near 1, and those of
// another page or scale mostly under a half. It is 1 if there are too few to tell.
// A tight box must also have strokes at both its ends, which tells apart pages of one layout.
double share_on_ink(const cv::Mat& grey, std::span<const Word> words, BoxFit fit);

inline constexpr double kLeastShareOnInk = 0.6;

// Print has quiet lines between its busy ones. Noise and blank paper have not.
bool looks_printed(const cv::Mat& grey);

}  // namespace detr
