// Autograd gives each reader of a tensor a gradient of its own, and then adds those up. For a large map that is several
// passes over memory, which our CPU kernels avoid by adding to one.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// The same values, to be read by several kernels. Any other operation may read them too.
at::Tensor with_shared_gradient(const at::Tensor& map);

// For a kernel's backward pass: the sum so far for one of its inputs, or null if that has none. The sum is undefined at
// first. A kernel that adds to it returns no gradient for that input.
at::Tensor* shared_gradient_of(const at::Tensor& input);

}  // namespace detr
