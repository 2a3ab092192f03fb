// Pages that were scanned or photographed at a slight angle.
#pragma once

#include <opencv2/core/mat.hpp>

namespace detr {

// By how many degrees, up to 5 either way, lines of text and rulings fall towards the right. 0 if that is too little to
// matter, or if the page shows no lines.
double find_skew(const cv::Mat& grey);

// Turns `image` level on white, which grows to keep its corners. Returns the map from the old pixels to the new.
cv::Matx23d undo_skew(cv::Mat& image, double degrees);

// Levels a BGR image likewise. If it was `photographed` or is skewed, lines that converge are made parallel too.
cv::Matx33d straighten(cv::Mat& image, bool photographed);

}  // namespace detr
