#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Adds the other rows of `parts` to the first, and gives that. The order is fixed, so that a run repeats to the bit.
inline at::Tensor sum_into_first(const at::Tensor& parts) {
  at::Tensor total = parts[0];
  for (int64_t part = 1; part < parts.size(0); ++part) total.add_(parts[part]);
  return total;
}

}  // namespace detr
