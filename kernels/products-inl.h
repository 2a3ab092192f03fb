// Matrix products from one register tile, and dropout, for the CPU kernels. Highway reads this once for each
// instruction set, hence the guard.
#if defined(DETR_KERNELS_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DETR_KERNELS_PRODUCTS_INL_H
#undef DETR_KERNELS_PRODUCTS_INL_H
#else
#define DETR_KERNELS_PRODUCTS_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "kernels/dropout.h"
#include "kernels/scratch.h"
#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::vectors::HWY_NAMESPACE {

// 6 rows by 2 vectors fill AVX2's 16 registers: 12 sums, 2 weights and an input.
inline constexpr int kTileRows = 6;
inline constexpr int64_t kPanel = 2 * kLanes;

// Rows of a power-of-two length would share a few cache sets.
inline int64_t stride_for(int64_t width) { return round_up(width, kPanel) | kMaxLanes; }

struct Left {
  const float* values;
  int64_t row_stride, depth_stride;
};

// Columns come in panels, each of which can be read whole.
struct Right {
  const float* values;
  int64_t depth_stride, panel_stride;
};

struct Rows {
  float* values;
  int64_t stride;

  [[nodiscard]] float* at(int64_t row) const { return values + (row * stride); }
};

template <int kRows, int kVectors, typename Finish>
HWY_INLINE void tile(const Left& left, const float* right, int64_t right_stride, int64_t depth, int64_t row,
                     int64_t column, const Finish& finish) {
  Vector sum[kRows][kVectors];
  for (int r = 0; r < kRows; ++r) {
    for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::Zero(d);
  }
  const float* from = left.values + (row * left.row_stride);
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, from += left.depth_stride, right += right_stride) {
    Vector weight[kVectors];
    for (int v = 0; v < kVectors; ++v) weight[v] = hn::LoadU(d, right + (v * kLanes));
    for (int r = 0; r < kRows; ++r) {
      const Vector x = hn::Set(d, from[r * left.row_stride]);
      for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::MulAdd(x, weight[v], sum[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v) finish(sum[r][v], row + r, column + (v * kLanes));
  }
}

// Calls finish(sums, row, column) for each vector of left * right. The last of a row may reach past `columns`.
template <typename Finish>
HWY_NOINLINE void multiply(const Left left, const Right right, int64_t rows, int64_t depth, int64_t columns,
                           const Finish finish) {
  const auto panel = [&]<int kVectors>(int64_t column) HWY_ATTR {
    const float* weights = right.values + (column / kPanel * right.panel_stride);
    int64_t row = 0;
    for (; row + kTileRows <= rows; row += kTileRows) {
      tile<kTileRows, kVectors>(left, weights, right.depth_stride, depth, row, column, finish);
    }
    for (; row + 2 <= rows; row += 2) tile<2, kVectors>(left, weights, right.depth_stride, depth, row, column, finish);
    if (row < rows) tile<1, kVectors>(left, weights, right.depth_stride, depth, row, column, finish);
  };
  int64_t column = 0;
  for (; column + kLanes < columns; column += kPanel) panel.template operator()<2>(column);
  if (column < columns) panel.template operator()<1>(column);
}

// Element (k, column) is at k * depth_stride + column * column_stride. Padding is 0.
inline Right pack(const float* matrix, int64_t depth, int64_t columns, int64_t depth_stride, int64_t column_stride,
                  Scratch<float>& buffer) {
  float* packed = buffer.reserve(round_up(columns, kPanel) * depth);
  for (int64_t first = 0; first < columns; first += kPanel) {
    float* panel = packed + (first * depth);
    const float* source = matrix + (first * column_stride);
    const int64_t count = std::min(columns - first, kPanel);
    if (count < kPanel) std::fill_n(panel, depth * kPanel, 0.0F);
    if (column_stride == 1 && count == kPanel) {
      for (int64_t k = 0; k < depth; ++k) std::memcpy(panel + (k * kPanel), source + (k * depth_stride), kPanel * 4);
      continue;
    }
    for (int64_t c = 0; c < count; ++c) {
#pragma GCC unroll 8
      for (int64_t k = 0; k < depth; ++k) panel[(k * kPanel) + c] = source[(k * depth_stride) + (c * column_stride)];
    }
  }
  return {packed, kPanel, depth * kPanel};
}

inline Rows reserve_rows(Scratch<float>& buffer, int64_t rows, int64_t width) {
  return {buffer.reserve(rows * stride_for(width)), stride_for(width)};
}

inline Rows zero_rows(Scratch<float>& buffer, int64_t rows, int64_t width) {
  const Rows reserved = reserve_rows(buffer, rows, width);
  std::fill_n(reserved.values, rows * reserved.stride, 0.0F);
  return reserved;
}

// Two ways to finish a product.
struct StoreIn {
  Rows rows;
  HWY_INLINE void operator()(Vector sum, int64_t row, int64_t column) const {
    hn::Store(sum, d, rows.at(row) + column);
  }
};

struct AddTo {
  Rows rows;
  HWY_INLINE void operator()(Vector sum, int64_t row, int64_t column) const {
    hn::Store(hn::Add(sum, hn::Load(d, rows.at(row) + column)), d, rows.at(row) + column);
  }
};

// Into rows whose last vector is filled up with 0.
inline void copy_in(const float* from, int64_t stride, int64_t rows, int64_t width, const Rows& to) {
  for (int64_t r = 0; r < rows; ++r, from += stride) {
    int64_t c = 0;
    for (; c + kLanes <= width; c += kLanes) hn::Store(hn::LoadU(d, from + c), d, to.at(r) + c);
    if (c < width) hn::Store(hn::LoadN(d, from + c, width - c), d, to.at(r) + c);
  }
}

inline void copy_out(const Rows& from, int64_t rows, int64_t width, const Rows& to) {
  for (int64_t r = 0; r < rows; ++r) {
    int64_t c = 0;
    for (; c + kLanes <= width; c += kLanes) hn::StoreU(hn::Load(d, from.at(r) + c), d, to.at(r) + c);
    if (c < width) hn::StoreN(hn::Load(d, from.at(r) + c), d, to.at(r) + c, width - c);
  }
}

class DropoutFactors {
 public:
  DropoutFactors(const HashedDropout& dropout, int layer)
      : key_(dropout.seed != nullptr ? dropout.key(layer) : 0),
        threshold_(dropout.seed != nullptr ? dropout.threshold : 0),
        scale_(dropout.scale) {}

  // 0 or the scale, for the values from that place on.
  [[nodiscard]] HWY_INLINE Vector at(int64_t place) const {
    if (threshold_ == 0) return hn::Set(d, 1);
    const hn::RebindToUnsigned<Floats> du;
    auto hash = hn::Add(hn::Mul(hn::Iota(du, 0), hn::Set(du, HashedDropout::kPlaceStep)),
                        hn::Set(du, (static_cast<uint32_t>(place) * HashedDropout::kPlaceStep) + key_));
    hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<16>(hash)), hn::Set(du, HashedDropout::kFirstFactor));
    hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<13>(hash)), hn::Set(du, HashedDropout::kSecondFactor));
    return hn::IfThenZeroElse(hn::RebindMask(d, hn::Lt(hn::ShiftRight<8>(hash), hn::Set(du, threshold_))),
                              hn::Set(d, scale_));
  }

 private:
  uint32_t key_, threshold_;
  float scale_;
};

}  // namespace detr::vectors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
