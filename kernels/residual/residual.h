#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// base + dropout(change), for tensors of one shape. In float32 on the CPU it is one pass, and keeps no mask.
at::Tensor add_dropped(const at::Tensor& base, const at::Tensor& change, double dropout);

}  // namespace detr
