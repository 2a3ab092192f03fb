// Public API.
#pragma once

#include <torch/nn/modules/linear.h>

#include "kernels/sparse_linear/sparse_linear.h"

namespace detr {

// sparse_linear with its parameters and its own workspace: SparseLinear(in, out). The weights start as an
// embedding's do, with a variance of 1, since a row has few inputs.
class SparseLinearImpl : public torch::nn::Module {
 public:
  SparseLinearImpl(int64_t in, int64_t out)
      : weight(register_parameter("weight", at::randn({in, out}))),
        bias(register_parameter("bias", at::zeros({out}))) {}

  at::Tensor forward(const at::Tensor& input) { return sparse_linear(input, weight, bias, &workspace_); }

  at::Tensor weight, bias;

 private:
  SparseWorkspace workspace_;
};
TORCH_MODULE(SparseLinear);

}  // namespace detr
