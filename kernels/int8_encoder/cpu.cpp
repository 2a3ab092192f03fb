// A frozen transformer in 8-bit integers, attention included.
//
// The lanes of a vector are tokens, and a panel of a few vectors goes through a whole layer in one core's cache. So a
// norm, a softmax and a token's own scale need no sums across lanes, and the other side of each product is plain rows
// of bytes.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "kernels/int8_encoder/launch.h"
#include "kernels/scratch.h"

// This kernel alone gains from the dot products of AVX3_DL (VNNI).
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3_DL - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_WANT_AVX3_DL
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8_encoder/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::int8_kernel::HWY_NAMESPACE {
namespace {

bool has_instructions() { return HWY_TARGET <= HWY_AVX2; }

#if HWY_TARGET <= HWY_AVX2

using namespace detr::vectors::HWY_NAMESPACE;
using Integers = hn::Vec<Ints>;

// A product's tile of sums nearly fills the registers.
constexpr int kRows = kLanes == kMaxLanes ? 8 : 4;
constexpr int kVectors = kLanes == kMaxLanes ? 3 : 2;
constexpr int64_t kTokens = kVectors * kLanes;

// Without VNNI two products are first added in 16 bits, which they must not overflow.
constexpr float kLargestCode = HWY_TARGET <= HWY_AVX3_DL ? 127 : 63;
constexpr float kLargestByte = 255;

// Each so many keys have their own scale of weights, or all but the largest few would round to 0.
constexpr int64_t kKeysAtOnce = 128;

// Each lane holds four unsigned bytes of `tokens`, and four signed ones of `weights`.
HWY_INLINE Integers add_products(Integers sums, Integers tokens, Integers weights) {
  const auto unsigned_bytes = hn::BitCast(hn::Repartition<uint8_t, Ints>(), tokens);
  const auto signed_bytes = hn::BitCast(hn::Repartition<int8_t, Ints>(), weights);
#if HWY_TARGET <= HWY_AVX3_DL
  // As an intrinsic, GCC copies every sum to another register and back.
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  return sums;
#else
  const hn::Repartition<int16_t, Ints> shorts;
  const auto pairs = hn::SatWidenMulPairwiseAdd(shorts, unsigned_bytes, signed_bytes);
  return hn::Add(sums, hn::WidenMulPairwiseAdd(di, pairs, hn::Set(shorts, 1)));
#endif
}

// To 0.2%, which 8 bits cannot tell.
HWY_INLINE Vector rough_power_of_two(Vector x) {
  x = hn::Max(x, hn::Set(d, -60));
  const Vector whole = hn::Floor(x);
  const Vector rest = hn::Sub(x, whole);
  const Vector power =
      hn::MulAdd(hn::MulAdd(rest, hn::Set(d, 0.33719F), hn::Set(d, 0.65764F)), rest, hn::Set(d, 1.00172F));
  return hn::BitCast(d, hn::Add(hn::BitCast(di, power), hn::ShiftLeft<23>(hn::NearestInt(whole))));
}

// x * sigmoid(1.5958 x + 0.07135 x^3), which is within 0.001 of it.
HWY_INLINE Vector rough_gelu(Vector x) {
  const Vector exponent = hn::Mul(x, hn::MulAdd(hn::Mul(x, x), hn::Set(d, -0.102943F), hn::Set(d, -2.302208F)));
  return hn::Mul(
      x, hn::ApproximateReciprocal(hn::Add(hn::Set(d, 1), rough_power_of_two(hn::Min(exponent, hn::Set(d, 60))))));
}

// Of code_of(0) to code_of(3).
template <typename CodeOf>
HWY_INLINE Integers four_bytes(const CodeOf& code_of) {
  const auto byte = [&](int i) HWY_ATTR { return hn::NearestInt(code_of(i)); };
  return hn::Or(hn::Or(byte(0), hn::ShiftLeft<8>(byte(1))),
                hn::Or(hn::ShiftLeft<16>(byte(2)), hn::ShiftLeft<24>(byte(3))));
}

// Calls finish(sums, row, vector) for the products of some rows' bytes and a panel's, which is [depth / 4, kTokens].
template <typename Finish>
HWY_NOINLINE void multiply_bytes(const int8_t* codes, int64_t stride, int64_t rows, int64_t depth, const int32_t* panel,
                                 const Finish finish) {
  for (int64_t first = 0; first < rows; first += kRows, codes += kRows * stride) {
    Integers sums[kRows][kVectors];
    for (int r = 0; r < kRows; ++r) {
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(di);
    }
    for (int64_t k = 0; k < depth; k += 4) {
      Integers tokens[kVectors];
      for (int v = 0; v < kVectors; ++v) tokens[v] = hn::Load(di, panel + (k * (kTokens / 4)) + (v * kLanes));
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        int32_t four = 0;
        std::memcpy(&four, codes + (r * stride) + k, sizeof(four));
#pragma GCC unroll 3
        for (int v = 0; v < kVectors; ++v) sums[r][v] = add_products(sums[r][v], tokens[v], hn::Set(di, four));
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 3
      for (int v = 0; v < kVectors; ++v) finish(hn::ConvertTo(d, sums[r][v]), first + r, v);
    }
  }
}

// A panel [depth, kTokens] in bytes. A value is its token's low + step * byte.
class PanelBytes {
 public:
  // With an epsilon above 0, the values are normed first.
  PanelBytes(const float* values, int64_t depth, Scratch<int32_t>& buffer, float epsilon = 0)
      : bytes_(buffer.reserve(depth / 4 * kTokens)) {
    for (int64_t lane = 0; lane < kTokens; lane += kLanes) {
      const auto at = [&](int64_t k) HWY_ATTR { return hn::Load(d, values + (k * kTokens) + lane); };
      Vector low = at(0);
      Vector high = low;
      for (int64_t k = 0; k < depth; k += 2) {
        low = hn::Min(low, hn::Min(at(k), at(k + 1)));
        high = hn::Max(high, hn::Max(at(k), at(k + 1)));
      }
      Vector step = hn::Div(hn::Max(hn::Sub(high, low), hn::Set(d, 1e-20F)), hn::Set(d, kLargestByte));
      const Vector inverse = hn::Div(hn::Set(d, 1), step);
      for (int64_t k = 0; k < depth; k += 4) {
        hn::Store(four_bytes([&](int i) HWY_ATTR { return hn::Mul(hn::Sub(at(k + i), low), inverse); }), di,
                  bytes_ + (k / 4 * kTokens) + lane);
      }
      if (epsilon > 0) {
        Vector sum = hn::Zero(d);
        Vector squares = hn::Zero(d);
        for (int64_t k = 0; k < depth; k += 2) {
          sum = hn::Add(sum, hn::Add(at(k), at(k + 1)));
          squares = hn::Add(squares, hn::MulAdd(at(k), at(k), hn::Mul(at(k + 1), at(k + 1))));
        }
        const Vector count = hn::Set(d, static_cast<float>(depth));
        const Vector mean = hn::Div(sum, count);
        const Vector deviation =
            hn::Sqrt(hn::Add(hn::Abs(hn::NegMulAdd(mean, mean, hn::Div(squares, count))), hn::Set(d, epsilon)));
        low = hn::Div(hn::Sub(low, mean), deviation);
        step = hn::Div(step, deviation);
      }
      hn::StoreU(low, d, lows_ + lane);
      hn::StoreU(step, d, steps_ + lane);
    }
  }

  // Calls finish(values, place) for each vector of matrix * panel + biases, which is [rows, kTokens].
  template <typename Finish>
  void through(const Matrix& matrix, int64_t first_row, int64_t rows, const Finish finish) const {
    multiply_bytes(
        matrix.codes.data() + (first_row * matrix.depth), matrix.depth, rows, matrix.depth, bytes_,
        [finish, lows = &lows_[0], steps = &steps_[0], scales = matrix.scales.data() + first_row,
         totals = matrix.totals.data() + first_row,
         biases = matrix.biases.data() + first_row](Vector sums, int64_t row, int v) HWY_ATTR {
          const Vector base =
              hn::MulAdd(hn::LoadU(d, lows + (v * kLanes)), hn::Set(d, totals[row]), hn::Set(d, biases[row]));
          finish(hn::MulAdd(hn::Mul(sums, hn::LoadU(d, steps + (v * kLanes))), hn::Set(d, scales[row]), base),
                 (row * kTokens) + (v * kLanes));
        });
  }

 private:
  int32_t* bytes_;
  float lows_[kTokens]{}, steps_[kTokens]{};
};

struct StoreAt {
  float* values;
  HWY_INLINE void operator()(Vector found, int64_t place) const { hn::Store(found, d, values + place); }
};

struct AddAt {
  float* values;
  HWY_INLINE void operator()(Vector found, int64_t place) const {
    hn::Store(hn::Add(found, hn::Load(d, values + place)), d, values + place);
  }
};

// The depth is a multiple of kLanes.
void quantize_rows(const float* values, int64_t rows, int64_t depth, Matrix& matrix) {
  matrix.rows = rows;
  matrix.depth = depth;
  matrix.codes.resize(rows * depth);
  for (std::vector<float>* numbers : {&matrix.scales, &matrix.totals, &matrix.biases}) numbers->resize(rows);
  const hn::Rebind<int8_t, Ints> bytes;
  for (int64_t row = 0; row < rows; ++row, values += depth) {
    Vector largest = hn::Set(d, 1e-20F);
    for (int64_t k = 0; k < depth; k += kLanes) largest = hn::Max(largest, hn::Abs(hn::LoadU(d, values + k)));
    const float scale = hn::ReduceMax(d, largest) / kLargestCode;
    Integers total = hn::Zero(di);
    for (int64_t k = 0; k < depth; k += kLanes) {
      const Integers codes = hn::NearestInt(hn::Mul(hn::LoadU(d, values + k), hn::Set(d, 1 / scale)));
      hn::StoreU(hn::DemoteTo(bytes, codes), bytes, matrix.codes.data() + (row * depth) + k);
      total = hn::Add(total, codes);
    }
    matrix.scales[row] = scale;
    matrix.totals[row] = scale * static_cast<float>(hn::ReduceSum(di, total));
  }
}

struct PanelBuffers {
  Scratch<int32_t> bytes, weights;
  Scratch<float> mixed, wide, scores, lines, across;
};

PanelBuffers& own_buffers() {
  static thread_local PanelBuffers buffers;
  return buffers;
}

class Encoder {
 public:
  explicit Encoder(const Encoding& encoding)
      : e_(encoding),
        panels_(divide_up(e_.tokens, kTokens)),
        stream_(stream_buffer_.reserve(panels_ * e_.width * kTokens)),
        projected_(projected_buffer_.reserve(panels_ * 3 * e_.width * kTokens)),
        keys_(e_.width / kHeadWidth),
        values_(keys_.size()) {}

  void run(const ForEach& for_each) {
    const int64_t layers = std::ranges::max(e_.taps);
    for_each(panels_, [&](int64_t panel) HWY_ATTR {
      std::fill_n(stream_of(panel), e_.width * kTokens, 0.0F);
      transpose(e_.input + (panel * kTokens * e_.width), e_.width, tokens_in(panel), e_.width,
                {stream_of(panel), kTokens});
      project(e_.layers[0], panel);
    });
    for (int64_t i = 0; i < layers; ++i) {
      for_each(std::ssize(keys_), [&](int64_t head) HWY_ATTR { prepare_head(head); });
      for_each(panels_, [&](int64_t panel) HWY_ATTR {
        finish_layer(e_.layers[i], panel);
        for (int64_t tap = 0; tap < std::ssize(e_.taps); ++tap) {
          if (e_.taps[tap] != i + 1) continue;
          transpose(stream_of(panel), kTokens, e_.width, tokens_in(panel),
                    {e_.tapped + (((tap * e_.tokens) + (panel * kTokens)) * e_.width), e_.width});
        }
        if (i + 1 < layers) project(e_.layers[i + 1], panel);
      });
    }
  }

 private:
  [[nodiscard]] int64_t tokens_in(int64_t panel) const { return std::min(kTokens, e_.tokens - (panel * kTokens)); }
  [[nodiscard]] float* stream_of(int64_t panel) const { return stream_ + (panel * e_.width * kTokens); }
  [[nodiscard]] float* projected_of(int64_t panel, int64_t row) const {
    return projected_ + (((panel * 3 * e_.width) + row) * kTokens);
  }

  void project(const Layer& layer, int64_t panel) const {
    PanelBytes(stream_of(panel), e_.width, own_buffers().bytes, e_.epsilon)
        .through(layer.query_key_value, 0, 3 * e_.width, StoreAt{projected_of(panel, 0)});
  }

  // Into `lines` [kHeadWidth, all tokens], less each one's mean, which would waste bits. The padding is 0.
  std::vector<float> gather_centred(int64_t first_row, float* lines) const {
    const int64_t padded = panels_ * kTokens;
    std::vector<float> means(kHeadWidth);
    for (int64_t row = 0; row < kHeadWidth; ++row, lines += padded) {
      for (int64_t panel = 0; panel < panels_; ++panel)
        std::memcpy(lines + (panel * kTokens), projected_of(panel, first_row + row), kTokens * sizeof(float));
      Vector sum = hn::Zero(d);
      for (int64_t i = 0; i < e_.tokens; i += kLanes) sum = hn::Add(sum, load_some(lines + i, e_.tokens - i));
      means[row] = hn::ReduceSum(d, sum) / static_cast<float>(e_.tokens);
      for (int64_t i = 0; i < e_.tokens; i += kLanes)
        hn::Store(hn::Sub(hn::Load(d, lines + i), hn::Set(d, means[row])), d, lines + i);
      std::fill(lines + e_.tokens, lines + padded, 0.0F);
    }
    return means;
  }

  // A softmax does not heed the keys' mean. It is taken in powers of two.
  void prepare_head(int64_t head) {
    const int64_t padded = panels_ * kTokens;
    float* lines = own_buffers().lines.reserve(kHeadWidth * padded);
    float* across = own_buffers().across.reserve(kHeadWidth * padded);
    gather_centred(e_.width + (head * kHeadWidth), lines);
    transpose(lines, padded, kHeadWidth, padded, {across, kHeadWidth});
    Matrix& keys = keys_[head];
    quantize_rows(across, padded, kHeadWidth, keys);
    const float factor = std::numbers::log2e_v<float> / std::sqrt(static_cast<float>(kHeadWidth));
    for (int64_t i = 0; i < padded; ++i) {
      keys.scales[i] *= factor;
      keys.totals[i] *= factor;
      keys.biases[i] = i < e_.tokens ? 0 : -1e30F;
    }
    std::vector<float> means = gather_centred((2 * e_.width) + (head * kHeadWidth), lines);
    quantize_rows(lines, kHeadWidth, padded, values_[head]);
    values_[head].biases = std::move(means);
  }

  // Into `mixed` [kHeadWidth, kTokens].
  void attend(int64_t head, int64_t panel, float* mixed) const {
    constexpr float kTopPower = 7.99F;  // the largest weight is 2 to this, which is still a byte
    PanelBuffers& buffers = own_buffers();
    const PanelBytes queries(projected_of(panel, head * kHeadWidth), kHeadWidth, buffers.bytes);
    float* scores = buffers.scores.reserve(kKeysAtOnce * kTokens);
    int32_t* weights = buffers.weights.reserve(kKeysAtOnce / 4 * kTokens);
    const Matrix& values = values_[head];
    // What has been summed so far is relative to the greatest score so far.
    Vector greatest[kVectors];
    Vector total[kVectors];
    Vector of_earlier[kVectors];
    Vector of_these[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      greatest[v] = hn::Set(d, -1e30F);
      total[v] = hn::Zero(d);
    }
    std::fill_n(mixed, kHeadWidth * kTokens, 0.0F);
    for (int64_t first = 0; first < e_.tokens; first += kKeysAtOnce) {
      const int64_t count = std::min(kKeysAtOnce, round_up(e_.tokens - first, kRows));
      queries.through(keys_[head], first, count, StoreAt{scores});
      for (int v = 0; v < kVectors; ++v) {
        const auto at = [&](int64_t key) HWY_ATTR { return hn::Load(d, scores + (key * kTokens) + (v * kLanes)); };
        Vector top = at(0);
        for (int64_t k = 0; k < count; k += 4)
          top = hn::Max(top, hn::Max(hn::Max(at(k), at(k + 1)), hn::Max(at(k + 2), at(k + 3))));
        Integers sum = hn::Zero(di);
        for (int64_t k = 0; k < count; k += 4) {
          const Integers four = four_bytes([&](int i) HWY_ATTR {
            return rough_power_of_two(hn::Add(hn::Sub(at(k + i), top), hn::Set(d, kTopPower)));
          });
          hn::Store(four, di, weights + (k / 4 * kTokens) + (v * kLanes));
          sum = add_products(sum, four, hn::Set(di, 0x01010101));
        }
        const Vector new_greatest = hn::Max(greatest[v], top);
        const Vector ln2 = hn::Set(d, std::numbers::ln2_v<float>);
        of_earlier[v] = exponential(hn::Mul(hn::Max(hn::Sub(greatest[v], new_greatest), hn::Set(d, -100)), ln2));
        of_these[v] = exponential(hn::Mul(hn::Max(hn::Sub(top, new_greatest), hn::Set(d, -100)), ln2));
        total[v] = hn::MulAdd(total[v], of_earlier[v], hn::Mul(hn::ConvertTo(d, sum), of_these[v]));
        greatest[v] = new_greatest;
      }
      multiply_bytes(values.codes.data() + first, values.depth, kHeadWidth, count, weights,
                     [mixed, earlier = &of_earlier[0], these = &of_these[0]](Vector sums, int64_t row, int v) HWY_ATTR {
                       float* place = mixed + (row * kTokens) + (v * kLanes);
                       hn::Store(hn::MulAdd(hn::Load(d, place), earlier[v], hn::Mul(sums, these[v])), d, place);
                     });
    }
    for (int v = 0; v < kVectors; ++v) {
      const Vector share = hn::Div(hn::Set(d, 1), total[v]);
      for (int64_t row = 0; row < kHeadWidth; ++row) {
        float* place = mixed + (row * kTokens) + (v * kLanes);
        hn::Store(hn::MulAdd(hn::Mul(hn::Load(d, place), share), hn::Set(d, values.scales[row]),
                             hn::Set(d, values.biases[row])),
                  d, place);
      }
    }
  }

  void finish_layer(const Layer& layer, int64_t panel) const {
    PanelBuffers& buffers = own_buffers();
    float* stream = stream_of(panel);
    float* mixed = buffers.mixed.reserve(e_.width * kTokens);
    float* wide = buffers.wide.reserve(layer.widen.rows * kTokens);
    for (int64_t head = 0; head < std::ssize(keys_); ++head) attend(head, panel, mixed + (head * kHeadWidth * kTokens));
    PanelBytes(mixed, e_.width, buffers.bytes).through(layer.mix, 0, e_.width, AddAt{stream});
    PanelBytes(stream, e_.width, buffers.bytes, e_.epsilon).through(layer.widen, 0, layer.widen.rows, StoreAt{wide});
    for (int64_t i = 0; i < layer.widen.rows * kTokens; i += kLanes)
      hn::Store(rough_gelu(hn::Load(d, wide + i)), d, wide + i);
    PanelBytes(wide, layer.widen.rows, buffers.bytes).through(layer.narrow, 0, e_.width, AddAt{stream});
  }

  const Encoding& e_;
  int64_t panels_;
  Scratch<float> stream_buffer_, projected_buffer_;
  float* stream_;     // [panels, width, kTokens]
  float* projected_;  // [panels, 3 * width, kTokens]
  std::vector<Matrix> keys_, values_;
};

void encode(const Encoding& encoding, const ForEach& for_each) { Encoder(encoding).run(for_each); }

#else

void quantize_rows(const float* /*values*/, int64_t /*rows*/, int64_t /*depth*/, Matrix& /*matrix*/) {
  HWY_ABORT("needs AVX2");
}
void encode(const Encoding& /*encoding*/, const ForEach& /*for_each*/) { HWY_ABORT("needs AVX2"); }

#endif

}  // namespace
}  // namespace detr::int8_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::int8_kernel {

HWY_EXPORT(has_instructions);
HWY_EXPORT(quantize_rows);
HWY_EXPORT(encode);

bool is_available() { return HWY_DYNAMIC_DISPATCH(has_instructions)(); }

Matrix quantized(const float* weights, const float* biases, int64_t rows, int64_t depth) {
  Matrix matrix;
  HWY_DYNAMIC_DISPATCH(quantize_rows)(weights, rows, depth, matrix);
  matrix.biases.assign(biases, biases + rows);
  return matrix;
}

void encode_cpu(const Encoding& encoding, const ForEach& for_each) { HWY_DYNAMIC_DISPATCH(encode)(encoding, for_each); }

}  // namespace detr::int8_kernel
#endif
