#include <ATen/ops/max_pool2d.h>

#include "kernels/max_pool_backward/relu_max_pool.h"

namespace detr {

at::Tensor relu_max_pool_reference(const at::Tensor& input, const PoolOptions& options) {
  // The two commute, and the pooled map is the smaller.
  return at::max_pool2d(input, options.window, options.stride, options.padding).relu();
}

}  // namespace detr
