#include "tables/score/alignment.h"

#include <gmock/gmock.h>

#include "base/random.h"

namespace detr::test {
namespace {

TEST(Alignment, NearTheDiagonalFindsWhatTheWholeSearchDoes) {
  Random random{0};
  for (int round = 0; round < 500; ++round) {
    std::vector<double> first(random.integer(1, 30));
    for (double& value : first) value = random.integer(0, 8) / 8.0;
    std::vector<double> second = {0};
    const double changes = random.uniform(0, 0.5);
    for (const double value : first)
      second.insert(second.end(), random.chance(changes) ? random.integer(0, 2) : 1, value);
    const auto reward = [&](int t, int p) { return 1 - std::abs(first[t] - second[p]); };

    std::vector<std::vector<double>> sums(first.size() + 1, std::vector<double>(second.size() + 1));
    for (int t = 0; t < std::ssize(first); ++t) {
      for (int p = 0; p < std::ssize(second); ++p) {
        sums[t + 1][p + 1] = std::max({sums[t][p] + reward(t, p), sums[t][p + 1], sums[t + 1][p]});
      }
    }
    EXPECT_EQ(best_sum_of(static_cast<int>(first.size()), static_cast<int>(second.size()), reward), sums.back().back());
  }
}

}  // namespace
}  // namespace detr::test
