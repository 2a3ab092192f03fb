#include <algorithm>

#include "kernels/norm_relu/launch.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm_relu/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::norm_relu_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Few enough to be summed in float32.
constexpr int64_t kBlockRows = 64;

// One vector of one row.
template <Activation kActivation>
struct Place {
  [[nodiscard]] HWY_INLINE Vector of_map(const float* map) const { return load_some(map + at, lanes); }
  [[nodiscard]] HWY_INLINE Vector of_channels(const float* values) const { return load_some(values + channel, lanes); }
  HWY_INLINE void store(Vector values, float* map) const { store_some(values, map + at, lanes); }

  [[nodiscard]] HWY_INLINE Vector centred() const { return hn::Sub(of_map(rows.input), of_channels(rows.centre)); }
  [[nodiscard]] HWY_INLINE Vector grad() const { return of_channels(rows.grad + (row * rows.grad_stride)); }

  [[nodiscard]] HWY_INLINE Vector normed() const {
    const Vector sum = hn::MulAdd(centred(), of_channels(rows.scale), of_channels(rows.shift));
    return rows.shortcut != nullptr ? hn::Add(sum, of_map(rows.shortcut)) : sum;
  }

  HWY_INLINE static Vector activated(Vector x) {
    if constexpr (kActivation == Activation::kSilu) return hn::Mul(x, sigmoid(x));
    return passed_back(x, x);
  }

  // A NaN leaves a ReLU open, so that it is seen.
  HWY_INLINE static Vector passed_back(Vector x, Vector grad) {
    if constexpr (kActivation == Activation::kRelu) return hn::IfThenZeroElse(hn::Le(x, hn::Zero(d)), grad);
    if constexpr (kActivation == Activation::kNone) return grad;
    const Vector gate = sigmoid(x);
    return hn::Mul(hn::Mul(grad, gate), hn::MulAdd(x, hn::Sub(hn::Set(d, 1), gate), hn::Set(d, 1)));
  }

  const Rows& rows;
  int64_t row, channel, at, lanes;
};

// In the order of memory, which a wide map needs. Each block of rows ends with finish(two sums that `work` adds to).
template <Activation kActivation, typename Work, typename Finish>
HWY_NOINLINE void for_each_place_with(const Rows rows, const Work work, const Finish finish) {
  const int64_t whole = rows.channels / kLanes * kLanes;
  for (int64_t top = 0; top < rows.count; top += kBlockRows) {
    Vector first = hn::Zero(d);
    Vector second = hn::Zero(d);
    for (int64_t row = top; row < std::min(top + kBlockRows, rows.count); ++row) {
      const int64_t start = row * rows.channels;
      for (int64_t c = 0; c < whole; c += kLanes)
        work(Place<kActivation>{rows, row, c, start + c, kLanes}, first, second);
      if (whole < rows.channels)
        work(Place<kActivation>{rows, row, whole, start + whole, rows.channels - whole}, first, second);
    }
    finish(first, second);
  }
}

template <typename Work, typename Finish>
void for_each_place(const Rows& rows, const Work& work, const Finish& finish) {
  if (rows.activation == Activation::kRelu) return for_each_place_with<Activation::kRelu>(rows, work, finish);
  if (rows.activation == Activation::kSilu) return for_each_place_with<Activation::kSilu>(rows, work, finish);
  for_each_place_with<Activation::kNone>(rows, work, finish);
}

void add_sums(const Rows& rows, double* sums) {
  static thread_local Scratch<float> buffer;
  const int64_t padded = round_up(rows.channels, kLanes);
  float* plain = buffer.reserve(2 * padded);
  float* weighted = plain + padded;
  std::fill_n(plain, 2 * padded, 0.0F);
  const double factor = rows.grad == nullptr ? 1 : rows.gain;
  for_each_place(
      rows,
      [plain, weighted](const auto& place, Vector&, Vector&) HWY_ATTR __attribute__((always_inline)) {
        const Vector centred = place.centred();
        const Vector value = place.rows.grad == nullptr ? centred : place.passed_back(place.normed(), place.grad());
        hn::Store(hn::Add(hn::Load(d, plain + place.channel), value), d, plain + place.channel);
        hn::Store(hn::MulAdd(value, centred, hn::Load(d, weighted + place.channel)), d, weighted + place.channel);
      },
      [=, channels = rows.channels](Vector, Vector) HWY_ATTR {
        for (int64_t c = 0; c < channels; ++c) {
          sums[c] += factor * plain[c];
          sums[channels + c] += factor * weighted[c];
        }
        std::fill_n(plain, 2 * padded, 0.0F);
      });
}

void forward(const Rows& rows, float* result) {
  for_each_place(
      rows,
      [result](const auto& place, Vector&, Vector&) HWY_ATTR __attribute__((always_inline)) {
        place.store(
            hn::MulAdd(place.activated(place.normed()), hn::Set(d, place.rows.gain), hn::Set(d, place.rows.bias)),
            result);
      },
      [](Vector, Vector) HWY_ATTR {});
}

void backward(const Rows& rows, const Gradients& found) {
  for_each_place(
      rows,
      [found](const auto& place, Vector& by_gain, Vector& by_bias) HWY_ATTR __attribute__((always_inline)) {
        const Vector normed = place.normed();
        const Vector given = place.grad();
        const Vector grad = place.passed_back(normed, hn::Mul(given, hn::Set(d, place.rows.gain)));
        const Vector trend = hn::MulAdd(place.centred(), place.of_channels(found.trend + place.rows.channels),
                                        place.of_channels(found.trend));
        place.store(hn::Sub(hn::Mul(grad, place.of_channels(place.rows.scale)), trend), found.input);
        if (found.shortcut != nullptr) place.store(grad, found.shortcut);
        if (found.gain_and_bias == nullptr) return;
        by_gain = hn::MulAdd(given, place.activated(normed), by_gain);
        by_bias = hn::Add(by_bias, given);
      },
      [sums = found.gain_and_bias](Vector by_gain, Vector by_bias) HWY_ATTR {
        if (sums == nullptr) return;
        sums[0] += hn::ReduceSum(d, by_gain);
        sums[1] += hn::ReduceSum(d, by_bias);
      });
}

}  // namespace
}  // namespace detr::norm_relu_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::norm_relu_kernel {

HWY_EXPORT(add_sums);
HWY_EXPORT(forward);
HWY_EXPORT(backward);

void add_sums_cpu(const Rows& rows, double* sums) { HWY_DYNAMIC_DISPATCH(add_sums)(rows, sums); }

void forward_cpu(const Rows& rows, float* result) { HWY_DYNAMIC_DISPATCH(forward)(rows, result); }

void backward_cpu(const Rows& rows, const Gradients& gradients) { HWY_DYNAMIC_DISPATCH(backward)(rows, gradients); }

}  // namespace detr::norm_relu_kernel
#endif
