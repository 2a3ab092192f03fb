#pragma once

#include <opencv2/core/mat.hpp>

namespace detr {

inline constexpr char32_t kUnreadable = 0xFFFD;

// What differs from the colour of a BGR or grey picture's edge.
cv::Mat mask_of_shape(const cv::Mat& picture);

// The sign that a mask shows, such as a tick, a cross, a box, a minus or ±. Otherwise kUnreadable.
char32_t sign_of_shape(const cv::Mat& mask);

}  // namespace detr
