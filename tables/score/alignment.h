// Pairing two sequences in order, for the largest sum of rewards, near the diagonal only.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace detr {

// The pairs (t, p) that leave at most `slack` items of the shorter sequence without a partner.
struct Band {
  int true_count, predicted_count, slack;

  [[nodiscard]] int first(int t) const { return std::max(t - std::max(true_count - predicted_count, 0) - slack, 0); }
  [[nodiscard]] int end(int t) const {
    return std::min(t + std::max(predicted_count - true_count, 0) + slack + 1, predicted_count);
  }
  [[nodiscard]] double share() const {
    return (std::abs(true_count - predicted_count) + (2.0 * slack) + 1) / std::max(true_count, predicted_count);
  }

  // One that holds every pairing as good as `sum`, if no reward is above `most`: each skipped item forgoes that much.
  [[nodiscard]] Band wide_enough_for(double sum, double most) const {
    constexpr double kRounding = 1e-6;
    return {true_count, predicted_count,
            static_cast<int>(std::min(true_count, predicted_count) - (sum / most) + kRounding)};
  }
};

template <typename Reward>
double best_sum_within(const Band& band, const Reward& reward) {
  std::vector<double> sums(band.predicted_count + 1);
  for (int t = 0; t < band.true_count; ++t) {
    double diagonal = sums[band.first(t)];
    for (int p = band.first(t); p < band.end(t); ++p) {
      diagonal = std::exchange(sums[p + 1], std::max({diagonal + reward(t, p), sums[p + 1], sums[p]}));
    }
  }
  return sums.back();
}

// Of rewards from 0 to 1. Like sequences cost little more than their length.
template <typename Reward>
double best_sum_of(int true_count, int predicted_count, const Reward& reward) {
  const Band narrow{true_count, predicted_count, 0};
  const double sum = best_sum_within(narrow, reward);
  const Band wide = narrow.wide_enough_for(sum, 1);
  return wide.slack == 0 ? sum : best_sum_within(wide, reward);
}

}  // namespace detr
