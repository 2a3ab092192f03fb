#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace detr {

// The steps since the last reading. Losses are means over those that were not skipped.
struct StepReport {
  double loss, gradient_norm;
  std::vector<std::pair<std::string, double>> losses;  // unweighted, under the criterion's names
  int64_t steps, skipped;
  int64_t skipped_in_a_row;  // up to now, across readings
};

}  // namespace detr
