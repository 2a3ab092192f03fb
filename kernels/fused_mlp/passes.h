// The MLP's two passes on each device, behind tensors that are checked and contiguous.
#pragma once

#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/fused_mlp/launch.h"

namespace detr::mlp_kernel {

struct Pass {
  at::Tensor input;                 // [rows, in]
  std::vector<MlpLayer> layers;     // each with a bias
  std::vector<at::Tensor> outputs;  // each layer's; a hidden one is undefined if no gradient is wanted
  Dropout dropout;
  MlpVariant variant;
};

struct Gradients {
  at::Tensor input;
  std::vector<MlpLayer> layers;
};

// A contiguous [out, in], as the CPU's products take it.
at::Tensor packed_weight(const at::Tensor& weight);

// Forward fills the outputs that are defined.
void forward_on_cpu(const Pass& pass);
void forward_on_device(const Pass& pass);
Gradients backward_on_cpu(const Pass& pass, const at::Tensor& result_grad, bool wants_input);
Gradients backward_on_device(const Pass& pass, const at::Tensor& result_grad, bool wants_input);

}  // namespace detr::mlp_kernel
