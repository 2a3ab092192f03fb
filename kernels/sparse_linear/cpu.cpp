// SparseLinear on the CPU's vector units. A row's sums, or its gradient, stay in registers while its entries pass.
#include "kernels/sparse_linear/launch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_linear/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace detr::sparse_kernel::HWY_NAMESPACE {
namespace {

using namespace detr::vectors::HWY_NAMESPACE;

// Some outputs of a row: kVectors whole vectors, or if kVectors is 0, the `count` that are left.
template <int kVectors>
struct Strip {
  static constexpr int kSize = kVectors == 0 ? 1 : kVectors;
  int64_t first, count;

  [[nodiscard]] HWY_INLINE Vector load(const float* row, int v) const {
    return kVectors == 0 ? hn::LoadN(d, row + first, count) : hn::LoadU(d, row + first + (v * kLanes));
  }
  HWY_INLINE void store(Vector values, float* row, int v) const {
    if constexpr (kVectors == 0) {
      hn::StoreN(values, d, row + first, count);
    } else {
      hn::StoreU(values, d, row + first + (v * kLanes));
    }
  }
};

// Strips are the outer loop, so that only a strip of the dense matrix has to stay in cache.
template <typename Visit>
HWY_INLINE void for_each_strip(int64_t out, const Visit& visit) {
  int64_t at = 0;
  for (; at + (8 * kLanes) <= out; at += 8 * kLanes) visit(Strip<8>{at, 0});
  for (; at + (4 * kLanes) <= out; at += 4 * kLanes) visit(Strip<4>{at, 0});
  for (; at + kLanes <= out; at += kLanes) visit(Strip<1>{at, 0});
  if (at < out) visit(Strip<0>{at, out - at});
}

void multiply(const Csr<int64_t>& sparse, const float* dense, const float* bias, int64_t out, float* result,
              int64_t first, int64_t last) {
  for_each_strip(out, [=]<typename Part>(const Part strip) HWY_ATTR {
    for (int64_t r = first; r < last; ++r) {
      Vector sum[Part::kSize];
      for (int v = 0; v < Part::kSize; ++v) sum[v] = bias != nullptr ? strip.load(bias, v) : hn::Zero(d);
      for (int64_t i = sparse.offsets[r]; i < sparse.offsets[r + 1]; ++i) {
        const Vector value = hn::Set(d, sparse.values[i]);
        const float* row = dense + (sparse.columns[i] * out);
        for (int v = 0; v < Part::kSize; ++v) sum[v] = hn::MulAdd(value, strip.load(row, v), sum[v]);
      }
      for (int v = 0; v < Part::kSize; ++v) strip.store(sum[v], result + (r * out), v);
    }
  });
}

void add_weight_grad(const Csr<int64_t>& sparse, const float* result_grad, int64_t out, float* weight_grad,
                     int64_t first, int64_t last) {
  for_each_strip(out, [=]<typename Part>(const Part strip) HWY_ATTR {
    for (int64_t r = first; r < last; ++r) {
      Vector grad[Part::kSize];
      for (int v = 0; v < Part::kSize; ++v) grad[v] = strip.load(result_grad + (r * out), v);
      for (int64_t i = sparse.offsets[r], end = sparse.offsets[r + 1]; i < end; ++i) {
        const Vector value = hn::Set(d, sparse.values[i]);
        float* row = weight_grad + (sparse.columns[i] * out);
        for (int v = 0; v < Part::kSize; ++v) strip.store(hn::MulAdd(value, grad[v], strip.load(row, v)), row, v);
      }
    }
  });
}

}  // namespace
}  // namespace detr::sparse_kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detr::sparse_kernel {

HWY_EXPORT(multiply);
HWY_EXPORT(add_weight_grad);

void multiply_cpu(const Csr<int64_t>& sparse, const float* dense, const float* bias, int64_t out, float* result,
                  int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(multiply)(sparse, dense, bias, out, result, first, last);
}

void weight_grad_cpu(const Csr<int64_t>& sparse, const float* result_grad, int64_t out, float* weight_grad,
                     int64_t first, int64_t last) {
  HWY_DYNAMIC_DISPATCH(add_weight_grad)(sparse, result_grad, out, weight_grad, first, last);
}

}  // namespace detr::sparse_kernel
#endif
