#include "kernels/shared_gradient.h"

#include <torch/csrc/autograd/custom_function.h>

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct SharedGradient : torch::autograd::Function<SharedGradient> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& map) {
    context->set_materialize_grads(false);
    context->saved_data["sum"] = at::Tensor();
    return map.tensor_data();
  }

  // It runs after all of the map's readers, whether or not they gave it anything.
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const at::Tensor sum = std::exchange(context->saved_data["sum"].toTensor(), {});
    if (!sum.defined()) return grads;
    return {grads[0].defined() ? sum.add_(grads[0]) : sum};
  }
};

}  // namespace

at::Tensor with_shared_gradient(const at::Tensor& map) {
  return map.is_cpu() && map.requires_grad() ? SharedGradient::apply(map) : map;
}

at::Tensor* shared_gradient_of(const at::Tensor& input) {
  auto* node = dynamic_cast<torch::autograd::CppNode<SharedGradient>*>(input.grad_fn().get());
  return node != nullptr ? &node->ctx_.saved_data["sum"].toTensor() : nullptr;
}

}  // namespace detr
