#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// For each line of a map [B, lines, points, in]: its linear_max and then its mean, as [B, lines, out + in]. With a
// `hint` [B, points, in], the points are relu(map + hint), which the CPU never stores.
at::Tensor line_pool(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias,
                     const at::Tensor& hint = {});

}  // namespace detr
