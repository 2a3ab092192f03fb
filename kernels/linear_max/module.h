// Public API.
#pragma once

#include <torch/nn/modules/linear.h>

#include "kernels/linear_max/linear_max.h"

namespace detr {

// linear_max with the parameters, and the first values, of a linear layer: LinearMax(in, out).
struct LinearMaxImpl : torch::nn::Module {
  LinearMaxImpl(int64_t in, int64_t out) {
    const torch::nn::Linear layer(in, out);
    weight = register_parameter("weight", layer->weight);
    bias = register_parameter("bias", layer->bias);
  }

  [[nodiscard]] at::Tensor forward(const at::Tensor& points, const at::Tensor& mask = {}) const {
    return linear_max(points, weight, bias, mask);
  }

  at::Tensor weight, bias;
};
TORCH_MODULE(LinearMax);

}  // namespace detr
