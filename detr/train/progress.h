#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/stopwatch.h"

namespace detr {

struct ProgressState {
  double share;
  int64_t step;
  double loss;  // NaN until it is known
  double images_per_second, seconds_left;
};

std::string progress_line(const ProgressState& state);

// Logs a line of progress a few times a second, and the last as a note.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() { end(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const ProgressState& state);

 private:
  void end();

  std::optional<Stopwatch> since_shown_;
};

}  // namespace detr
