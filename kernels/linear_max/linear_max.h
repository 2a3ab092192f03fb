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
// A set with no points gives 0 and passes no gradient. Of tied points the first wins; a NaN wins over any
// number. The backward pass visits only the winners, and cannot be differentiated again.
//
// float32 on the CPU runs the fused kernel, whose results do not depend on the number of threads. Other types
// and devices run the ATen twin. A wrong shape or type throws c10::ValueError.
at::Tensor linear_max(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias = {},
                      const at::Tensor& mask = {});

// The same in plain ATen.
at::Tensor linear_max_reference(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias = {},
                                const at::Tensor& mask = {});

}  // namespace detr
