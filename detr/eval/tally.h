// Right and wrong detections at one threshold, as a person would count them.
#pragma once

#include "data/dataset.h"

namespace detr {

struct Count {
  int64_t right = 0, wrong = 0, missed = 0;
};

struct Tally {
  std::vector<Count> by_class, by_image;
  std::vector<Detection> wrong;
  std::vector<std::vector<bool>> found;  // for each object of each image
};

// A detection of at least `least_score` is right if an object of its class that no better one has taken overlaps it
// by at least half. Crowds, and detections on them, do not count.
Tally tally(const Dataset& truth, std::vector<Detection> detections, double least_score);

}  // namespace detr
