// Rectangular assignment by shortest augmenting paths (Jonker and Volgenant; Crouse), with a vector scan.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/scratch.h"
#include "kernels/sizes.h"
#include "matcher/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matcher/solve_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::matching::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Nearest {
  float distance;
  int column;
};

// The least of a stream of vectors, and where it was.
class RunningMinimum {
 public:
  HWY_INLINE RunningMinimum() : least_(hn::Set(d, kInfinity)), where_(hn::Zero(di)), next_(hn::Iota(di, 0)) {}

  HWY_INLINE void add(Vector values) {
    // Columns only grow, so Max keeps the newer one: cheaper than a blend.
    where_ = hn::Max(where_, hn::IfThenElseZero(hn::RebindMask(di, hn::Lt(values, least_)), next_));
    least_ = hn::Min(least_, values);
    next_ = hn::Add(next_, hn::Set(di, kLanes));
  }

  [[nodiscard]] HWY_INLINE Nearest result() const {
    HWY_ALIGN int32_t columns[kLanes];
    hn::Store(where_, di, columns);
    const Vector least = hn::MinOfLanes(d, least_);
    const intptr_t lane = hn::FindFirstTrue(d, hn::Eq(least_, least));
    return lane < 0 ? Nearest{kInfinity, 0} : Nearest{hn::GetLane(least), columns[lane]};
  }

 private:
  Vector least_;
  hn::Vec<Ints> where_, next_;
};

// One step of a search: the row scanned, and the nearest open column afterwards.
struct Step {
  int row;
  float offset;  // the distance to the row, less its price
  Nearest reached;
  float price;  // the reached column's, which closing it overwrites
};

struct Buffers {
  Scratch<float> prices, transposed;
  Scratch<int32_t> pairs;
  Scratch<const float*> rows;
  Scratch<Step> steps;
};

// Gives each of `rows` rows a column of its own, at the least total cost. Needs rows <= columns.
//
// Prices keep cost - row price - column price at or above 0 everywhere, and at 0 on assigned pairs.
class Assignment {
 public:
  Assignment(const float* const* cost, int rows, int columns, Buffers& buffers)
      : cost_(cost),
        rows_(rows),
        columns_(columns),
        whole_(static_cast<int>(columns / kLanes * kLanes)),
        padded_(static_cast<int>(round_up(columns, kLanes))),
        column_price_(buffers.prices.reserve((int64_t{2} * padded_) + rows)),
        distance_(column_price_ + padded_),
        row_price_(distance_ + padded_),
        row_of_column_(buffers.pairs.reserve(int64_t{columns} + rows + rows)),
        column_of_row_(row_of_column_ + columns),
        waiting_(column_of_row_ + rows),
        steps_(buffers.steps.reserve(rows)) {}

  // False if a cost is not finite, or the costs are so large that their sums are not.
  bool solve() {
    std::fill_n(row_of_column_, columns_, -1);
    std::fill_n(column_price_, columns_, 0.0F);
    std::fill(column_price_ + columns_, column_price_ + padded_, -kInfinity);
    if (!take_cheapest_columns()) return false;
    for (int i = 0; i < waiting_count_; ++i) {
      const int steps = search_from(waiting_[i]);
      if (steps == 0) return false;
      augment(steps);
    }
    return true;
  }

  [[nodiscard]] int column_of(int row) const { return column_of_row_[row]; }

 private:
  // Most rows of a detector's problem want a column that no other does, and need no search.
  bool take_cheapest_columns() {
    Vector fault = hn::Zero(d);
    for (int row = 0; row < rows_; ++row) {
      const float* cost = cost_[row];
      RunningMinimum minimum;
      for (int j = 0; j < whole_; j += kLanes) {
        const Vector values = hn::LoadU(d, cost + j);
        fault = hn::Or(fault, hn::Sub(values, values));
        minimum.add(values);
      }
      if (whole_ < columns_) {
        const Vector values = hn::LoadN(d, cost + whole_, columns_ - whole_);
        fault = hn::Or(fault, hn::Sub(values, values));
        minimum.add(hn::Sub(values, hn::Load(d, column_price_ + whole_)));
      }
      const auto [least, column] = minimum.result();
      row_price_[row] = least;
      // Without a branch, which could not be predicted. A waiting row's column is replaced later.
      const int owner = row_of_column_[column];
      row_of_column_[column] = owner < 0 ? row : owner;
      column_of_row_[row] = column;
      waiting_[waiting_count_] = row;
      waiting_count_ += owner < 0 ? 0 : 1;
    }
    return hn::AllFalse(d, hn::IsNaN(fault));
  }

  // Shortens the distances through one row. A closed column has price -infinity, so it needs no test.
  template <bool kFirst>
  HWY_INLINE Nearest scan(const float* cost, float offset) {
    const Vector shift = hn::Set(d, offset);
    const float* price = column_price_;
    float* distance = distance_;
    RunningMinimum minimum;
    const auto relax = [&](Vector values, int j) HWY_ATTR {
      Vector through = hn::Add(hn::Sub(values, hn::Load(d, price + j)), shift);
      if constexpr (!kFirst) through = hn::Min(through, hn::Load(d, distance + j));
      hn::Store(through, d, distance + j);
      minimum.add(through);
    };
    const int whole = whole_;
    for (int j = 0; j < whole; j += kLanes) relax(hn::LoadU(d, cost + j), j);
    if (whole < columns_) relax(hn::LoadN(d, cost + whole, columns_ - whole), whole);
    return minimum.result();
  }

  // Dijkstra's search for the nearest free column. Returns its number of steps, or 0 after an overflow.
  // Each step closes a column, so it ends whatever the costs are.
  int search_from(int row) {
    float offset = -row_price_[row];
    Nearest nearest = scan<true>(cost_[row], offset);
    for (int count = 0; count < rows_; ++count) {
      if (!std::isfinite(nearest.distance)) return 0;
      steps_[count] = {row, offset, nearest, column_price_[nearest.column]};
      row = row_of_column_[nearest.column];
      if (row < 0) return count + 1;
      column_price_[nearest.column] = -kInfinity;
      distance_[nearest.column] = kInfinity;
      offset = nearest.distance - row_price_[row];
      nearest = scan<false>(cost_[row], offset);
    }
    return 0;
  }

  // The step whose row gave `step`'s column its distance. Paths are short, so working this out again is
  // cheaper than recording it for every column in every scan.
  [[nodiscard]] int predecessor(int step) const {
    const Step& end = steps_[step];
    int best = 0;
    float least = kInfinity;
    for (int s = 0; s <= step; ++s) {
      const float through = (cost_[steps_[s].row][end.reached.column] - end.price) + steps_[s].offset;
      best = through < least ? s : best;
      least = std::min(least, through);
    }
    return best;
  }

  void augment(int steps) {
    const float length = steps_[steps - 1].reached.distance;
    row_price_[steps_[0].row] += length;
    for (int s = 0; s + 1 < steps; ++s) {
      const float slack = length - steps_[s].reached.distance;
      column_price_[steps_[s].reached.column] = steps_[s].price - slack;
      row_price_[steps_[s + 1].row] += slack;
    }
    // The row of step s held the column of step s - 1, which is the next to change hands.
    for (int step = steps - 1; step >= 0;) {
      const int from = predecessor(step);
      row_of_column_[steps_[step].reached.column] = steps_[from].row;
      column_of_row_[steps_[from].row] = steps_[step].reached.column;
      step = from - 1;
    }
  }

  const float* const* cost_;
  int rows_, columns_, whole_, padded_;
  float* column_price_;
  float* distance_;
  float* row_price_;
  int32_t* row_of_column_;
  int32_t* column_of_row_;
  int32_t* waiting_;
  int waiting_count_ = 0;
  Step* steps_;
};

struct Problem {
  const float* cost;
  int64_t row_stride;
  int queries, count, copies;
  int64_t max_targets;
  int64_t* query_of_target;
};

// Copies of a target share its row of costs.
bool give_targets_queries(const Problem& problem, Buffers& buffers) {
  const int wanted = problem.count * problem.copies;
  const float** rows = buffers.rows.reserve(wanted);
  for (int t = 0; t < problem.count; ++t) rows[t] = problem.cost + (t * problem.row_stride);
  for (int row = problem.count; row < wanted; ++row) rows[row] = rows[row - problem.count];
  Assignment assignment(rows, wanted, problem.queries, buffers);
  if (!assignment.solve()) return false;
  for (int copy = 0; copy < problem.copies; ++copy) {
    for (int t = 0; t < problem.count; ++t) {
      problem.query_of_target[(copy * problem.max_targets) + t] = assignment.column_of((copy * problem.count) + t);
    }
  }
  return true;
}

// With more targets than queries, the queries are the rows.
bool give_queries_targets(const Problem& problem, Buffers& buffers) {
  const int wanted = problem.count * problem.copies;
  float* transposed = buffers.transposed.reserve(int64_t{problem.queries} * wanted);
  const float** rows = buffers.rows.reserve(problem.queries);
  for (int q = 0; q < problem.queries; ++q) {
    float* row = transposed + (int64_t{q} * wanted);
    for (int t = 0; t < problem.count; ++t) row[t] = problem.cost[(t * problem.row_stride) + q];
    for (int column = problem.count; column < wanted; ++column) row[column] = row[column - problem.count];
    rows[q] = row;
  }
  Assignment assignment(rows, problem.queries, wanted, buffers);
  if (!assignment.solve()) return false;
  for (int q = 0; q < problem.queries; ++q) {
    const int column = assignment.column_of(q);
    problem.query_of_target[(column / problem.count * problem.max_targets) + (column % problem.count)] = q;
  }
  return true;
}

void solve_problems(const SolveArgs& args, CostRows<const float> cost, int64_t first, int64_t last) {
  static thread_local Buffers buffers;
  const int64_t width = args.copies * args.shape.max_targets;
  for (int64_t p = first; p < last; ++p) {
    const Problem problem{.cost = cost.values + (p * cost.problem_stride),
                          .row_stride = cost.row_stride,
                          .queries = static_cast<int>(args.shape.queries),
                          .count = static_cast<int>(args.target_counts[p % args.shape.batch]),
                          .copies = static_cast<int>(args.copies),
                          .max_targets = args.shape.max_targets,
                          .query_of_target = args.query_of_target + (p * width)};
    std::fill_n(problem.query_of_target, width, -1);
    if (problem.count == 0 || problem.queries == 0) {
      args.failed[p] = false;
    } else if (problem.count * problem.copies <= problem.queries) {
      args.failed[p] = !give_targets_queries(problem, buffers);
    } else {
      args.failed[p] = !give_queries_targets(problem, buffers);
    }
  }
}

}  // namespace
}  // namespace detr::matching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::matching {

HWY_EXPORT(solve_problems);

void solve_cpu(const SolveArgs& args, CostRows<const float> cost, int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(solve_problems)(args, cost, first, last);
}

}  // namespace detr::matching
#endif
