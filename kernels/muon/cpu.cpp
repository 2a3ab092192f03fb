// Muon's update of one matrix X, on the CPU's vector units. Each Newton-Schulz round multiplies X by a polynomial of
// its Gram matrix. All those factors are symmetric and commute, so the rounds work on the short side's square alone,
// only half of each product is computed, and X is multiplied once.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/muon/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/muon/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::muon_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

constexpr int64_t kBandRows = int64_t{4} * kTileRows;

// scale * left * right + more * left, which must be symmetric.
struct SymmetricProduct {
  Rows left, right;
  int64_t depth;
  float scale = 1;
  float more = 0;
};

// `side` is a multiple of kLanes.
void compute(const SymmetricProduct& product, int64_t side, const Rows& result) {
  const auto [left, right, depth, scale, more] = product;
  for (int64_t top = 0; top < side; top += kBandRows) {
    const int64_t first = top / kLanes * kLanes;
    const Rows added{left.at(top) + first, left.stride};
    const Rows out{result.at(top) + first, result.stride};
    multiply({left.at(top), left.stride, 1}, {right.values + first, right.stride, kPanel},
             std::min(kBandRows, side - top), depth, side - first,
             [added, out, a = scale, b = more](Vector sum, int64_t row, int64_t column) HWY_ATTR {
               const Vector rest = hn::Mul(hn::Load(d, added.at(row) + column), hn::Set(d, b));
               hn::Store(hn::MulAdd(sum, hn::Set(d, a), rest), d, out.at(row) + column);
             });
  }
  for (int64_t row = 0; row < side; row += kLanes) {
    for (int64_t column = row + kLanes; column < side; column += kLanes) {
      transpose_square(result.at(row) + column, result.stride, result.at(column) + row, result.stride);
    }
  }
}

// Moves the momentum, and writes Nesterov's direction. Returns its norm.
float start(const Update update, const Rows& direction) {
  Vector squares = hn::Zero(d);
  for (int64_t row = 0; row < update.rows; ++row) {
    for (int64_t column = 0; column < update.columns; column += kLanes) {
      const int64_t at = (row * update.columns) + column;
      const int64_t lanes = std::min(kLanes, update.columns - column);
      const Vector gradient = hn::Mul(load_some(update.gradients + at, lanes), hn::Set(d, update.gradient_scale));
      const auto towards = [&](Vector from) HWY_ATTR {
        return hn::MulAdd(hn::Sub(from, gradient), hn::Set(d, kMomentum), gradient);
      };
      const Vector momentum = towards(load_some(update.momentum + at, lanes));
      store_some(momentum, update.momentum + at, lanes);
      const Vector value = towards(momentum);
      hn::Store(value, d, direction.at(row) + column);
      squares = hn::MulAdd(value, value, squares);
    }
  }
  return std::sqrt(hn::GetLane(hn::SumOfLanes(d, squares)));
}

void update_matrix(const Update& update) {
  thread_local std::array<Scratch<float>, 6> buffers;
  const int64_t rows = round_up(update.rows, kLanes);
  const int64_t columns = round_up(update.columns, kLanes);
  const int64_t side = std::min(rows, columns);
  const bool wide = rows <= columns;
  const Rows x = (rows == update.rows ? reserve_rows : zero_rows)(buffers[0], rows, columns);
  const float scale = 1 / (start(update, x) + kLeastNorm);
  const Rows turned = reserve_rows(buffers[1], columns, rows);  // NOLINT(readability-suspicious-call-argument)
  transpose(x.values, x.stride, rows, columns, turned);

  const Rows gram = reserve_rows(buffers[2], side, side);
  Rows factor = reserve_rows(buffers[3], side, side);
  Rows total = reserve_rows(buffers[4], side, side);
  Rows spare = reserve_rows(buffers[5], side, side);
  compute({wide ? x : turned, wide ? turned : x, std::max(rows, columns), scale * scale}, side, gram);
  for (int round = 0; round < kRounds; ++round) {
    compute({gram, gram, side, kQuintic, kCubic}, side, factor);
    for (int64_t i = 0; i < side; ++i) factor.at(i)[i] += kLinear;
    if (round + 1 < kRounds) {
      compute({factor, gram, side}, side, spare);
      compute({spare, factor, side}, side, gram);
    }
    if (round > 0) compute({factor, total, side}, side, spare);
    std::swap(total, round > 0 ? spare : factor);
  }

  const Rows& left = wide ? total : x;
  const Rows& right = wide ? x : total;
  multiply({left.values, left.stride, 1}, {right.values, right.stride, kPanel}, update.rows, side, update.columns,
           [update, step = update.step * scale](Vector sum, int64_t row, int64_t column) HWY_ATTR {
             float* values = update.values + (row * update.columns) + column;
             const int64_t lanes = std::min(kLanes, update.columns - column);
             store_some(
                 hn::NegMulAdd(sum, hn::Set(d, step), hn::Mul(load_some(values, lanes), hn::Set(d, update.kept))),
                 values, lanes);
           });
}

}  // namespace
}  // namespace detr::muon_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::muon_kernel {

HWY_EXPORT(update_matrix);

void update_cpu(const Update& update) { HWY_DYNAMIC_DISPATCH(update_matrix)(update); }

}  // namespace detr::muon_kernel
#endif
