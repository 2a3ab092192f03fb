#pragma once

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/empty_like.h>
#include <torch/csrc/autograd/custom_function.h>

namespace detr {

// Casts float32 tensors, and their gradients back, in a few launches for all. Autocast takes two for each.
struct CastTogether : torch::autograd::Function<CastTogether> {
  using Tensors = torch::autograd::variable_list;

  static Tensors forward(torch::autograd::AutogradContext* /*context*/, at::TensorList tensors, at::ScalarType type) {
    Tensors results;
    for (const at::Tensor& tensor : tensors) results.push_back(at::empty_like(tensor, type));
    at::_foreach_copy_(results, tensors);
    return results;
  }

  static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& grads) {
    Tensors results = forward(context, grads, at::kFloat);
    results.emplace_back();  // the type's
    return results;
  }
};

}  // namespace detr
