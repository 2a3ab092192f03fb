#include <ATen/ops/max_pool2d.h>

#include "kernels/max_pool_backward/relu_max_pool.h"

namespace detr {

at::Tensor relu_max_pool_reference(const at::Tensor& input, const PoolOptions& options) {
  return at::max_pool2d(input.relu(), options.window, options.stride, options.padding);
}

}  // namespace detr
