#pragma once

#include <torch/csrc/autograd/custom_function.h>

namespace detr {

// Function::apply, which in prediction would make a node of the graph and throw it away. That takes as long as a small
// kernel does.
template <typename Function, typename... Arguments>
at::Tensor apply_function(Arguments&&... arguments) {
  if (!c10::InferenceMode::is_enabled()) return Function::apply(std::forward<Arguments>(arguments)...);
  torch::autograd::AutogradContext unused;
  return Function::forward(&unused, std::forward<Arguments>(arguments)...);
}

}  // namespace detr
