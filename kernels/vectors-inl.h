// The vector types of the CPU kernels. Highway reads this once for each instruction set, hence the guard.
#if defined(DETR_KERNELS_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DETR_KERNELS_VECTORS_INL_H
#undef DETR_KERNELS_VECTORS_INL_H
#else
#define DETR_KERNELS_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <numbers>

#include "kernels/sizes.h"

HWY_BEFORE_NAMESPACE();
namespace detr::vectors::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kMaxLanes>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats d;
inline constexpr Ints di;
inline constexpr int64_t kLanes = hn::MaxLanes(d);

// The first `lanes` of a vector, and zeros. Where all are wanted these cost no more than the plain operations.
HWY_INLINE Vector load_some(const float* from, int64_t lanes) {
  return lanes >= kLanes ? hn::LoadU(d, from) : hn::LoadN(d, from, lanes);
}

HWY_INLINE void store_some(Vector values, float* to, int64_t lanes) {
  lanes >= kLanes ? hn::StoreU(values, d, to) : hn::StoreN(values, d, to, lanes);
}

// For x up to about 0, to 3e-7. Where the result would be tiny it is 0, which keeps denormals out of the products.
HWY_INLINE Vector exponential(Vector x) {
  const Vector power = hn::Mul(x, hn::Set(d, std::numbers::log2e_v<float>));
  const auto whole = hn::NearestInt(power);
  const Vector rest = hn::Mul(hn::Sub(power, hn::ConvertTo(d, whole)), hn::Set(d, std::numbers::ln2_v<float>));
  Vector series = hn::Set(d, 1.0F / 720);
#pragma GCC unroll 6
  for (const float factor : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, rest, hn::Set(d, factor));
  }
  const Vector scale = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(whole, hn::Set(di, 127))));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, -50)), hn::Mul(series, scale));
}

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector small = exponential(hn::Neg(hn::Abs(x)));
  const Vector one = hn::Set(d, 1);
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small));
}

}  // namespace detr::vectors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
