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

// 6 rows by 2 vectors fill AVX2's 16 registers: 12 sums, 2 weights and an input. AVX-512 has 32 registers, and takes
// two such panels at once.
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
HWY_INLINE void tile(const Left& left, const Right& right, int64_t depth, int64_t row, int64_t column,
                     const Finish& finish) {
  Vector sum[kRows][kVectors];
  for (int r = 0; r < kRows; ++r) {
    for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::Zero(d);
  }
  const float* from = left.values + (row * left.row_stride);
  const float* weights = right.values + (column / kPanel * right.panel_stride);
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, from += left.depth_stride, weights += right.depth_stride) {
    Vector weight[kVectors];
    for (int v = 0; v < kVectors; ++v)
      weight[v] = hn::LoadU(d, weights + (v / 2 * right.panel_stride) + (v % 2 * kLanes));
    for (int r = 0; r < kRows; ++r) {
      const Vector x = hn::Set(d, from[r * left.row_stride]);
      for (int v = 0; v < kVectors; ++v) sum[r][v] = hn::MulAdd(x, weight[v], sum[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) finish(sum[r][v], row + r, column + (v * kLanes));
  }
}

template <int kVectors, typename Finish>
HWY_NOINLINE void multiply_panel(const Left left, const Right right, int64_t rows, int64_t depth, int64_t column,
                                 const Finish finish) {
  int64_t row = 0;
  for (; row + kTileRows <= rows; row += kTileRows) tile<kTileRows, kVectors>(left, right, depth, row, column, finish);
  for (; row + 2 <= rows; row += 2) tile<2, kVectors>(left, right, depth, row, column, finish);
  if (row < rows) tile<1, kVectors>(left, right, depth, row, column, finish);
}

// Calls finish(sums, row, column) for each vector of left * right. The last of a row may reach past `columns`.
template <typename Finish>
void multiply(const Left& left, const Right& right, int64_t rows, int64_t depth, int64_t columns,
              const Finish& finish) {
  int64_t column = 0;
  if constexpr (kLanes == kMaxLanes) {
    for (; column + (3 * kLanes) < columns; column += 2 * kPanel)
      multiply_panel<4>(left, right, rows, depth, column, finish);
    if (column + kPanel < columns) return multiply_panel<3>(left, right, rows, depth, column, finish);
  }
  for (; column + kLanes < columns; column += kPanel) multiply_panel<2>(left, right, rows, depth, column, finish);
  if (column < columns) multiply_panel<1>(left, right, rows, depth, column, finish);
}

// A square of kLanes. Dealing the even and odd lanes apart, once for each bit of a lane's number, transposes it.
HWY_INLINE void transpose_square(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  Vector rows[kLanes];
  for (int i = 0; i < kLanes; ++i) rows[i] = hn::LoadU(d, from + (i * from_stride));
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int bit = 1; bit < kLanes; bit *= 2) {
    Vector dealt[kLanes];
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(d, rows[(2 * i) + 1], rows[2 * i]);
      dealt[i + (kLanes / 2)] = hn::ConcatOdd(d, rows[(2 * i) + 1], rows[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = dealt[i];
  }
#endif
  for (int i = 0; i < kLanes; ++i) hn::StoreU(rows[i], d, to + (i * to_stride));
}

// `from` is [lines, length].
inline void transpose(const float* from, int64_t stride, int64_t lines, int64_t length, const Rows& to) {
  for (int64_t r = 0; r < lines; r += kLanes) {
    int64_t c = 0;
    for (; r + kLanes <= lines && c + kLanes <= length; c += kLanes) {
      transpose_square(from + (r * stride) + c, stride, to.at(c) + r, to.stride);
    }
    for (; c < length; ++c) {
      for (int64_t i = r; i < std::min(r + kLanes, lines); ++i) to.at(c)[i] = from[(i * stride) + c];
    }
  }
}

// Element (k, column) is at k * depth_stride + column * column_stride, and one of the strides is 1. Padding is 0.
inline Right pack(const float* matrix, int64_t depth, int64_t columns, int64_t depth_stride, int64_t column_stride,
                  float* packed) {
  for (int64_t first = 0; first < columns; first += kPanel) {
    float* panel = packed + (first * depth);
    const float* source = matrix + (first * column_stride);
    const int64_t count = std::min(columns - first, kPanel);
    if (count < kPanel) std::fill_n(panel, depth * kPanel, 0.0F);
    if (column_stride != 1) {
      transpose(source, column_stride, count, depth, {panel, kPanel});
    } else if (count == kPanel) {
      for (int64_t k = 0; k < depth; ++k) std::memcpy(panel + (k * kPanel), source + (k * depth_stride), kPanel * 4);
    } else {
      for (int64_t k = 0; k < depth; ++k) std::copy_n(source + (k * depth_stride), count, panel + (k * kPanel));
    }
  }
  return {packed, kPanel, depth * kPanel};
}

inline Right pack(const float* matrix, int64_t depth, int64_t columns, int64_t depth_stride, int64_t column_stride,
                  Scratch<float>& buffer) {
  return pack(matrix, depth, columns, depth_stride, column_stride, buffer.reserve(round_up(columns, kPanel) * depth));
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
    hn::StoreU(sum, d, rows.at(row) + column);
  }
};

struct AddTo {
  Rows rows;
  HWY_INLINE void operator()(Vector sum, int64_t row, int64_t column) const {
    hn::StoreU(hn::Add(sum, hn::LoadU(d, rows.at(row) + column)), d, rows.at(row) + column);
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
