#pragma once

#include <cstdint>
#include <string>

#include "detr/train/schedule.h"

namespace detr {

struct ProgressState {
  double share;
  int64_t step;
  double loss;  // NaN until it is known
  double images_per_second, seconds_left;
};

std::string progress_line(const ProgressState& state);

// Redraws one line on a terminal. In a log it prints a line every half minute instead.
class ProgressBar {
 public:
  void show(const ProgressState& state);

 private:
  Stopwatch since_shown_;
};

}  // namespace detr
