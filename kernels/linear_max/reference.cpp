#include <ATen/ops/linear.h>
#include <ATen/ops/where.h>

#include <limits>

#include "kernels/linear_max/linear_max.h"

namespace detr {

at::Tensor linear_max_reference(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias,
                                const at::Tensor& mask) {
  const at::Tensor mapped = at::linear(points, weight, bias);
  if (points.size(-2) == 0) return (mask.defined() ? mapped.mul(mask.unsqueeze(-1)) : mapped).sum(-2);
  if (!mask.defined()) return std::get<0>(mapped.max(-2));
  const at::Tensor kept = at::where(mask.unsqueeze(-1), mapped, -std::numeric_limits<double>::infinity());
  return at::where(mask.any(-1, /*keepdim=*/true), std::get<0>(kept.max(-2)), 0.0);
}

}  // namespace detr
