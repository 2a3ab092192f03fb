// metrics.jsonl, and the same numbers for TensorBoard.
#pragma once

#include "detr/eval/report.h"
#include "detr/train/schedule.h"
#include "detr/train/step_report.h"

namespace detr {

inline constexpr const char* kMetricsFile = "metrics.jsonl";

// After each loss's name, in its key.
inline constexpr std::string_view kLossSuffix = "_loss";

class MetricsLog {
 public:
  explicit MetricsLog(const fs::path& run) : file_(run / kMetricsFile), events_folder_(run / "tensorboard") {}

  // Keeps the lines that lie within the first `bytes`: what came after a checkpoint will be done again.
  void start(size_t bytes);

  void log_steps(const Position& position, int64_t images, double learning_rate, const StepReport& report);
  void log_validation(const Position& position, const Scores& scores);

  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  void log(const Position& position, const Json& values);
  [[nodiscard]] std::string event_of(const Json& line) const;

  fs::path file_, events_folder_, events_;
  size_t bytes_ = 0;
  double began_ = 0;  // when the run would have begun had it never stopped, in seconds since 1970
};

}  // namespace detr
