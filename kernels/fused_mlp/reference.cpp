#include <ATen/ops/dropout.h>
#include <ATen/ops/linear.h>

#include "kernels/fused_mlp/fused_mlp.h"

namespace detr {

at::Tensor fused_mlp_reference(const at::Tensor& input, const std::vector<MlpLayer>& layers, double dropout) {
  at::Tensor x = input;
  for (const MlpLayer& layer : layers) {
    x = at::linear(x, layer.weight, layer.bias);
    if (&layer != &layers.back()) x = at::dropout(x.relu(), dropout, /*train=*/true);
  }
  return x;
}

}  // namespace detr
