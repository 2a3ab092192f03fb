#pragma once

#include "kernels/dropout.h"

namespace detr::residual_kernel {

// result = base + dropout(change), over the places [first, last). `base` may be null.
void add_dropped_cpu(const float* base, const float* change, const HashedDropout& dropout, int64_t first, int64_t last,
                     float* result);

}  // namespace detr::residual_kernel
