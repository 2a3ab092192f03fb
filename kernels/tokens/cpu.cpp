#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/tokens/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tokens/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::tokens_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// The sum of the terms that are not null, times `factor`.
template <size_t kTerms>
HWY_INLINE void write_sum(const std::array<const float*, kTerms>& terms, float factor, int64_t channels, float* to) {
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vector sum = hn::Zero(d);
    for (const float* term : terms) {
      if (term != nullptr) sum = hn::Add(sum, load_some(term + c, channels - c));
    }
    store_some(hn::Mul(sum, hn::Set(d, factor)), to + c, channels - c);
  }
}

void gather_neighbours(const Line& line, const float* tokens, float* result) {
  const auto [count, channels, reach] = line;
  for (int64_t i = 0; i < count; ++i) {
    for (const int64_t other : {i - reach, i, i + reach}) {
      write_sum<1>({other >= 0 && other < count ? tokens + (other * channels) : nullptr}, 1, channels, result);
      result += channels;
    }
  }
}

void neighbours_backward(const Line& line, const float* result_grad, float* tokens_grad) {
  const auto part = [&](int64_t token, int64_t which) {
    return token >= 0 && token < line.count ? result_grad + (((3 * token) + which) * line.channels) : nullptr;
  };
  for (int64_t i = 0; i < line.count; ++i) {
    write_sum<3>({part(i + line.reach, 0), part(i, 1), part(i - line.reach, 2)}, 1, line.channels,
                 tokens_grad + (i * line.channels));
  }
}

// A sum for each column, and then for each row, over the number of its real cells.
class LineMeans {
 public:
  // term(row, column, 0 for the column's sum or 1 for the row's) may be null.
  template <typename Term>
  LineMeans(const Grid& grid, const Term& term) : grid_(grid), sums_((grid.columns + grid.rows) * grid.channels) {
    std::vector<float> counts(grid.columns + grid.rows);
    for (int64_t y = 0; y < grid.rows; ++y) {
      for (int64_t x = 0; x < grid.columns; ++x) {
        for (const int64_t axis : {0, 1}) {
          const int64_t line = axis == 0 ? x : grid.columns + y;
          counts[line] += grid.real[(y * grid.columns) + x];
          write_sum<2>({at(line), term(y, x, axis)}, 1, grid.channels, at(line));
        }
      }
    }
    for (int64_t line = 0; line < std::ssize(counts); ++line) {
      write_sum<1>({at(line)}, 1 / std::max(counts[line], 1.0F), grid.channels, at(line));
    }
  }

  const float* of_column(int64_t x) { return at(x); }
  const float* of_row(int64_t y) { return at(grid_.columns + y); }

 private:
  float* at(int64_t line) { return &sums_[line * grid_.channels]; }

  Grid grid_;
  std::vector<float> sums_;
};

// -1 outside the grid.
int64_t cell_at(const Grid& grid, int64_t y, int64_t x) {
  return y >= 0 && y < grid.rows && x >= 0 && x < grid.columns ? (y * grid.columns) + x : -1;
}

void gather_surroundings(const Grid& grid, const float* cells, float* result) {
  const auto cell = [&](int64_t y, int64_t x) {
    const int64_t index = cell_at(grid, y, x);
    return index >= 0 && grid.real[index] != 0 ? cells + (index * grid.channels) : nullptr;
  };
  LineMeans means(grid, [&](int64_t y, int64_t x, int64_t /*axis*/) { return cell(y, x); });
  for (int64_t y = 0; y < grid.rows; ++y) {
    for (int64_t x = 0; x < grid.columns; ++x) {
      for (const float* part : {cell(y, x), cell(y - 1, x), cell(y + 1, x), cell(y, x - 1), cell(y, x + 1),
                                means.of_column(x), means.of_row(y)}) {
        write_sum<1>({part}, 1, grid.channels, result);
        result += grid.channels;
      }
    }
  }
}

void surroundings_backward(const Grid& grid, const float* result_grad, float* cells_grad) {
  const auto part = [&](int64_t y, int64_t x, int64_t which) {
    const int64_t index = cell_at(grid, y, x);
    return index >= 0 ? result_grad + (((kSurroundings * index) + which) * grid.channels) : nullptr;
  };
  LineMeans means(grid, [&](int64_t y, int64_t x, int64_t axis) { return part(y, x, 5 + axis); });
  for (int64_t y = 0, index = 0; y < grid.rows; ++y) {
    for (int64_t x = 0; x < grid.columns; ++x, ++index) {
      write_sum<kSurroundings>({part(y, x, 0), part(y + 1, x, 1), part(y - 1, x, 2), part(y, x + 1, 3),
                                part(y, x - 1, 4), means.of_column(x), means.of_row(y)},
                               grid.real[index], grid.channels, cells_grad + (index * grid.channels));
    }
  }
}

void favour_nearby(const Pointers& pointers) {
  const int64_t count = pointers.count;
  const Vector pitch = hn::Set(d, 1 / static_cast<float>(count));
  const Vector past = hn::Set(d, static_cast<float>(count));
  for (int64_t row = 0; row < pointers.rows; ++row) {
    float* logits = pointers.logits + (row * count);
    const Vector expected = hn::Set(d, pointers.expected[row]);
    const Vector slope = hn::Set(d, 1 / pointers.reach[row]);
    Vector top = hn::Set(d, -INFINITY);
    Vector where = hn::Zero(d);
    for (int64_t i = 0; i < count; i += kLanes) {
      const Vector index = hn::Iota(d, static_cast<float>(i));
      const Vector distance = hn::AbsDiff(hn::Mul(hn::Add(index, hn::Set(d, 0.5F)), pitch), expected);
      const Vector logit = hn::NegMulAdd(distance, slope, load_some(logits + i, count - i));
      store_some(logit, logits + i, count - i);
      const auto better = hn::And(hn::Gt(logit, top), hn::Lt(index, past));
      top = hn::IfThenElse(better, logit, top);
      where = hn::IfThenElse(better, index, where);
    }
    const Vector of_best = hn::IfThenElse(hn::Eq(top, hn::MaxOfLanes(d, top)), where, past);
    pointers.best[row] = static_cast<int64_t>(hn::GetLane(hn::MinOfLanes(d, of_best)));
  }
}

}  // namespace
}  // namespace detr::tokens_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::tokens_kernel {

HWY_EXPORT(gather_neighbours);
HWY_EXPORT(neighbours_backward);
HWY_EXPORT(gather_surroundings);
HWY_EXPORT(surroundings_backward);
HWY_EXPORT(favour_nearby);

void gather_neighbours_cpu(const Line& line, const float* tokens, float* result) {
  HWY_DYNAMIC_DISPATCH(gather_neighbours)(line, tokens, result);
}

void neighbours_backward_cpu(const Line& line, const float* result_grad, float* tokens_grad) {
  HWY_DYNAMIC_DISPATCH(neighbours_backward)(line, result_grad, tokens_grad);
}

void gather_surroundings_cpu(const Grid& grid, const float* cells, float* result) {
  HWY_DYNAMIC_DISPATCH(gather_surroundings)(grid, cells, result);
}

void surroundings_backward_cpu(const Grid& grid, const float* result_grad, float* cells_grad) {
  HWY_DYNAMIC_DISPATCH(surroundings_backward)(grid, result_grad, cells_grad);
}

void favour_nearby_cpu(const Pointers& pointers) { HWY_DYNAMIC_DISPATCH(favour_nearby)(pointers); }

}  // namespace detr::tokens_kernel
#endif
