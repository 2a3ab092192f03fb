#include "detr/train/progress.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/messages.h"

namespace detr {
namespace {

std::string duration_text(double seconds) {
  const int64_t whole = std::llround(std::max(seconds, 0.0));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string progress_line(const ProgressState& state) {
  constexpr int kWidth = 16;  // the line fits 80 columns
  const double share = std::clamp(state.share, 0.0, 1.0);
  return fmt::format("[{:<{}}] {:3.0f}%  step {}  loss {}  {:.1f} images/s  {} left",
                     std::string(std::lround(share * kWidth), '#'), kWidth, 100 * share, state.step,
                     std::isnan(state.loss) ? "-" : fmt::format("{:.3f}", state.loss), state.images_per_second,
                     duration_text(state.seconds_left));
}

void ProgressBar::show(const ProgressState& state) {
  if (state.share >= 1) {
    end();
    note("{}", progress_line(state));
  } else if (!since_shown_ || since_shown_->seconds() >= 0.2) {
    log_message(LogLevel::kProgress, progress_line(state));
    since_shown_ = Stopwatch();
  }
}

void ProgressBar::end() {
  if (since_shown_) log_message(LogLevel::kProgress, "");
  since_shown_.reset();
}

}  // namespace detr
