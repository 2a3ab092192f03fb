// Public API.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// The largest value of a linear map over each set of points, without storing the map of every point:
//
//   result[..., o] = max over the n with mask[..., n] of (points[..., n, :] . weight[o, :] + bias[o])
//
//   points  [sets, N, in] or [batch, sets, N, in]; any strides, and no copy if `in` is contiguous
//   weight  [out, in]
//   bias    [out], or undefined
//   mask    bool, the shape of `points` without `in`; true takes part. Undefined: all points do
//   result  [sets, out] or [batch, sets, out]
//
// Points [batch, 1, N, in] with a mask [batch, sets, N] are shared: each set takes its part of the same points.
//
// A set with no points gives 0 and passes no gradient. Of tied points the first wins; a NaN wins over any
// number. The backward pass visits only the winners, and cannot be differentiated again.
//
// float32 runs the fused kernel; other types run the ATen twin. On the CPU, results do not depend on the number
// of threads. A wrong shape or type throws c10::ValueError.
at::Tensor linear_max(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias = {},
                      const at::Tensor& mask = {});

// The same in plain ATen.
at::Tensor linear_max_reference(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias = {},
                                const at::Tensor& mask = {});

}  // namespace detr
