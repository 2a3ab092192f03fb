// Public API.
#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include "kernels/max_pool_backward/relu_max_pool.h"

namespace detr {

struct ReluMaxPoolImpl : torch::nn::Module {
  explicit ReluMaxPoolImpl(const PoolOptions& chosen) : options(chosen) {}

  [[nodiscard]] at::Tensor forward(const at::Tensor& input) const { return relu_max_pool(input, options); }

  PoolOptions options;
};
TORCH_MODULE(ReluMaxPool);

}  // namespace detr
