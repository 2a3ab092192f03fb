#include "detr/train/schedule.h"

#include <algorithm>
#include <cmath>

namespace detr {

double fraction_done(const Budget& budget, const Position& position) {
  if (position.steps == 0) return 0;
  if (budget.steps > 0) return static_cast<double>(position.steps) / static_cast<double>(budget.steps);
  const double left = budget.seconds - position.command_seconds - position.closing_seconds;
  return left <= 0 ? 1 : position.training_seconds / (position.training_seconds + left);
}

double learning_rate(const OptimizerOptions& options, int64_t steps_done, double fraction) {
  constexpr double kLongestWarmup = 0.1;
  const double warmup =
      std::max(static_cast<double>(steps_done + 1) / std::max(options.warmup_steps, 1), fraction / kLongestWarmup);
  const double decay = options.decay_fraction > 0 ? (1 - fraction) / options.decay_fraction : 1;
  const double drops = std::floor((fraction / options.drop_every) + 1e-9);
  return options.learning_rate * std::pow(options.drop_factor, drops) * std::clamp(std::min(warmup, decay), 0.0, 1.0);
}

}  // namespace detr
