// Right and wrong detections at one threshold, as a person would count them.
#pragma once

#include <map>

#include "data/dataset.h"

namespace detr {

struct Count {
  int64_t right = 0, wrong = 0, missed = 0;

  [[nodiscard]] double f1() const {
    const auto mistakes = static_cast<double>(wrong + missed);
    return mistakes == 0 ? 1 : 1 - (mistakes / (mistakes + (2.0 * static_cast<double>(right))));
  }
};

struct Tally {
  std::vector<Count> by_class, by_image;
  std::vector<Detection> wrong;          // best first
  std::vector<std::vector<bool>> found;  // for each object of each image
  std::vector<double> right_scores;      // best first
};

// A detection of at least `least_score` is right if an object of its class that no better one has taken overlaps it
// by at least half. Crowds, and detections on them, do not count.
Tally tally(const Dataset& truth, const std::vector<Detection>& detections, double least_score);

// Of all classes together, at each hundredth from 0.01 to 0.99.
std::map<double, Count> counts_by_threshold(const Dataset& truth, const std::vector<Detection>& detections);

// The one of those with the highest F1, as a report advises it. 0 if too few detections are right to tell.
double advised_threshold(const Dataset& truth, const std::vector<Detection>& detections);

// By the class of the label and that of the detection. A wrong detection goes to a missed object that it overlaps by at
// least half, if there is one.
inline constexpr int kNoClass = -1;
using Confusion = std::map<std::pair<int, int>, int64_t>;
Confusion confusion_of(const Dataset& truth, const Tally& counts);

}  // namespace detr
