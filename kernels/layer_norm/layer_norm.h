#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// A layer norm over the last axis. libtorch's spends most of its time on a CPU getting ready for each short row.
at::Tensor fused_layer_norm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias);

}  // namespace detr
