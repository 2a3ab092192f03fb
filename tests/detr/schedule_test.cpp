#include "detr/train/schedule.h"

#include <gtest/gtest.h>

#include <cmath>

#include "detr/zoo/recipes.h"

namespace detr {
namespace {

constexpr OptimizerOptions kSchedule{.learning_rate = 2, .warmup_steps = 100, .decay_fraction = 0.5};

double rate_at(int64_t step, int64_t steps) {
  return learning_rate(kSchedule, step, fraction_done({.steps = steps}, {.steps = step}));
}

TEST(Schedule, WarmsUpHoldsAndDecays) {
  EXPECT_DOUBLE_EQ(rate_at(0, 10000), 0.02);
  EXPECT_DOUBLE_EQ(rate_at(49, 10000), 1);
  EXPECT_DOUBLE_EQ(rate_at(5000, 10000), 2);
  EXPECT_DOUBLE_EQ(rate_at(7500, 10000), 1);
  EXPECT_DOUBLE_EQ(rate_at(10000, 10000), 0);
}

TEST(Schedule, AShortRunStillReachesTheFullRate) { EXPECT_DOUBLE_EQ(rate_at(5, 50), 2); }

TEST(Schedule, TableTransformersDropsOnceAnEpochOfTwenty) {
  const OptimizerOptions options = load_recipe("tatr-structure").optimizer;
  for (int step = 0; step < 200; ++step) {
    const int epoch = step / 10;
    EXPECT_NEAR(learning_rate(options, step, fraction_done({200}, {step})), 5e-5 * std::pow(0.9, epoch), 1e-15) << step;
  }
}

TEST(Schedule, ATimedRunLeavesRoomToClose) {
  const Budget budget{.seconds = 100};
  EXPECT_DOUBLE_EQ(fraction_done(budget, {1, 40, 50, 10}), 0.5);
  EXPECT_DOUBLE_EQ(fraction_done(budget, {1, 80, 90, 10}), 1);
}

}  // namespace
}  // namespace detr
