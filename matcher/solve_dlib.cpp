// Assignment by dlib, which maximises over a square matrix of integers.
#include <dlib/optimization/max_cost_assignment.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "matcher/launch.h"

namespace detr::matching {
namespace {

// The largest cost becomes 2^40: far finer than float32, and far from overflow in sums.
constexpr double kIntegerRange = 0x1p40;

bool solve_problem(const SolveArgs& args, const float* cost, int64_t row_stride, int64_t count,
                   int64_t* query_of_target) {
  const int64_t queries = args.shape.queries;
  double largest = 0;
  for (int64_t t = 0; t < count; ++t) {
    for (int64_t q = 0; q < queries; ++q) {
      const double value = cost[(t * row_stride) + q];
      if (!std::isfinite(value)) return false;
      largest = std::max(largest, std::abs(value));
    }
  }
  const double scale = largest > 0 ? kIntegerRange / largest : 1;

  // The padding that makes it square is constant, so it cannot sway the choice.
  const int64_t wanted = count * args.copies;
  const int64_t side = std::max(wanted, queries);
  static thread_local dlib::matrix<int64_t> gain;
  gain.set_size(side, side);
  gain = 0;
  for (int64_t row = 0; row < wanted; ++row) {
    for (int64_t q = 0; q < queries; ++q) gain(row, q) = -std::llround(scale * cost[(row % count * row_stride) + q]);
  }
  const std::vector<long> column_of_row = dlib::max_cost_assignment(gain);
  for (int64_t row = 0; row < wanted; ++row) {
    if (column_of_row[row] >= queries) continue;
    query_of_target[(row / count * args.shape.max_targets) + (row % count)] = column_of_row[row];
  }
  return true;
}

}  // namespace

void solve_dlib(const SolveArgs& args, CostRows<const float> cost, int64_t first, int64_t last) {
  const int64_t width = args.copies * args.shape.max_targets;
  for (int64_t p = first; p < last; ++p) {
    const int64_t count = args.target_counts[p % args.shape.batch];
    int64_t* query_of_target = args.query_of_target + (p * width);
    std::fill_n(query_of_target, width, -1);
    args.failed[p] = count > 0 && !solve_problem(args, cost.values + (p * cost.problem_stride), cost.row_stride, count,
                                                 query_of_target);
  }
}

}  // namespace detr::matching
