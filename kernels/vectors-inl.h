// The vector types of the CPU kernels. Highway reads this once for each instruction set, hence the guard.
#if defined(DETR_KERNELS_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DETR_KERNELS_VECTORS_INL_H
#undef DETR_KERNELS_VECTORS_INL_H
#else
#define DETR_KERNELS_VECTORS_INL_H
#endif

#include <hwy/highway.h>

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

}  // namespace detr::vectors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
