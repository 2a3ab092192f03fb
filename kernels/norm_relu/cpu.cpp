#include <algorithm>
#include <array>

#include "kernels/norm_relu/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm_relu/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::norm_relu_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Few enough to stay in the first cache, and to be summed in float32.
constexpr int64_t kBlockRows = 64;

// One vector of channels, over a block of rows.
struct Strip {
  [[nodiscard]] Vector load(const float* from) const { return load_some(from + channel, lanes); }

  void store(Vector values, float* to) const { store_some(values, to + channel, lanes); }

  int64_t channel, lanes;
  int64_t first, last;  // where its rows begin and end, in floats
};

template <typename Work>
HWY_INLINE void for_each_strip(const Rows& rows, Work work) {
  for (int64_t row = 0; row < rows.count; row += kBlockRows) {
    for (int64_t channel = 0; channel < rows.channels; channel += kLanes) {
      work(Strip{channel, std::min(kLanes, rows.channels - channel), row * rows.channels,
                 std::min(row + kBlockRows, rows.count) * rows.channels});
    }
  }
}

struct Norm {
  Norm(const Rows& rows, const Strip& strip)
      : centre(strip.load(rows.centre)), scale(strip.load(rows.scale)), shift(strip.load(rows.shift)) {}

  // Zero where the ReLU is shut. A NaN leaves it open, so that it is seen.
  [[nodiscard]] Vector gate(Vector centred, Vector values) const {
    return hn::IfThenZeroElse(hn::Le(hn::MulAdd(centred, scale, shift), hn::Zero(d)), values);
  }

  Vector centre, scale, shift;
};

void add_sums(const Rows& rows, double* sums) {
  for_each_strip(rows, [&](const Strip& strip) HWY_ATTR {
    const Norm norm(rows, strip);
    Vector plain = hn::Zero(d);
    Vector weighted = hn::Zero(d);
    for (int64_t at = strip.first; at < strip.last; at += rows.channels) {
      const Vector centred = hn::Sub(strip.load(rows.input + at), norm.centre);
      const Vector value = rows.grad == nullptr ? centred : norm.gate(centred, strip.load(rows.grad + at));
      plain = hn::Add(plain, value);
      weighted = hn::MulAdd(value, centred, weighted);
    }
    std::array<float, 2 * kLanes> lanes{};
    hn::StoreU(plain, d, lanes.data());
    hn::StoreU(weighted, d, lanes.data() + kLanes);
    for (int64_t i = 0; i < strip.lanes; ++i) {
      sums[strip.channel + i] += lanes[i];
      sums[rows.channels + strip.channel + i] += lanes[kLanes + i];
    }
  });
}

void forward(const Rows& rows, float* result) {
  for_each_strip(rows, [&, rows](const Strip& strip) HWY_ATTR {
    const Norm norm(rows, strip);
    for (int64_t at = strip.first; at < strip.last; at += rows.channels) {
      const Vector centred = hn::Sub(strip.load(rows.input + at), norm.centre);
      strip.store(norm.gate(centred, hn::MulAdd(centred, norm.scale, norm.shift)), result + at);
    }
  });
}

void backward(const Rows& rows, const float* trend, float* input_grad) {
  for_each_strip(rows, [&, rows](const Strip& strip) HWY_ATTR {
    const Norm norm(rows, strip);
    const Vector offset = strip.load(trend);
    const Vector slope = strip.load(trend + rows.channels);
    for (int64_t at = strip.first; at < strip.last; at += rows.channels) {
      const Vector centred = hn::Sub(strip.load(rows.input + at), norm.centre);
      const Vector grad = norm.gate(centred, strip.load(rows.grad + at));
      strip.store(hn::Sub(hn::Mul(grad, norm.scale), hn::MulAdd(centred, slope, offset)), input_grad + at);
    }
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

void backward_cpu(const Rows& rows, const float* trend, float* input_grad) {
  HWY_DYNAMIC_DISPATCH(backward)(rows, trend, input_grad);
}

}  // namespace detr::norm_relu_kernel
#endif
