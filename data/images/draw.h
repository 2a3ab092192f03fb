#pragma once

#include "data/data.h"

namespace detr {

// Labels, in the form that is drawn. Their score is NaN, which is not written.
std::vector<Detection> as_detections(const std::vector<Object>& objects);

// As draw_detections, but only the legend has names: for boxes whose text must stay in sight.
cv::Mat draw_outlines(const cv::Mat& image, const std::vector<Detection>& detections,
                      const std::vector<Category>& categories);

// Onto a BGR frame, which keeps its size, and so gets no legend.
void draw_on_frame(cv::Mat& frame, const std::vector<Detection>& detections, const std::vector<Category>& categories);

}  // namespace detr
