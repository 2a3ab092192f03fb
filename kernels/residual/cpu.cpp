#include "kernels/residual/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/residual/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::residual_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

void add_dropped(const float* base, const float* change, const HashedDropout& dropout, int64_t first, int64_t last,
                 float* result) {
  const DropoutFactors factors(dropout, 0);
  for (int64_t i = first; i < last; i += kLanes) {
    const Vector start = base != nullptr ? hn::LoadN(d, base + i, last - i) : hn::Zero(d);
    hn::StoreN(hn::MulAdd(hn::LoadN(d, change + i, last - i), factors.at(i), start), d, result + i, last - i);
  }
}

}  // namespace
}  // namespace detr::residual_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::residual_kernel {

HWY_EXPORT(add_dropped);

void add_dropped_cpu(const float* base, const float* change, const HashedDropout& dropout, int64_t first, int64_t last,
                     float* result) {
  HWY_DYNAMIC_DISPATCH(add_dropped)(base, change, dropout, first, last, result);
}

}  // namespace detr::residual_kernel
#endif
