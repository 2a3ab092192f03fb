// What the reports of a run and of an evaluation share.
#pragma once

#include <algorithm>
#include <numeric>

#include "data/data.h"

namespace detr {

// An <img> element that holds its picture.
std::string picture_of_boxes(const cv::Mat& page, std::vector<Detection> boxes, const Dataset& truth,
                             std::string_view title);

std::vector<Detection> detections_in(size_t image, const std::vector<Detection>& detections, double threshold);

// The `count` indices below `size` with the greatest weights, if those are above 0.
template <typename Weight>
std::vector<size_t> heaviest(size_t size, size_t count, const Weight& weight) {
  std::vector<size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return weight(i) <= 0; });
  std::ranges::stable_sort(order, std::greater(), weight);
  order.resize(std::min(order.size(), count));
  return order;
}

}  // namespace detr
