#include "kernels/compare.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>

namespace detr {

Tensors value_and_gradients(const Operation& operation, const Tensors& inputs, const at::Tensor& result_grad) {
  Tensors arguments = inputs;
  Tensors leaves;
  for (at::Tensor& argument : arguments) {
    if (!argument.defined() || !argument.is_floating_point() || argument.layout() != at::kStrided) continue;
    argument = argument.detach().requires_grad_();
    leaves.push_back(argument);
  }
  const at::Tensor result = operation(arguments);
  Tensors outputs = torch::autograd::grad({result}, leaves, {result_grad});
  outputs.insert(outputs.begin(), result.detach());
  return outputs;
}

bool agree(const Tensors& found, const Tensors& expected, double tolerance) {
  return std::ranges::equal(found, expected, [&](const at::Tensor& a, const at::Tensor& b) {
    const at::Tensor wanted = b.to(at::kCPU, at::kDouble);
    return a.sizes() == b.sizes() &&
           a.to(at::kCPU, at::kDouble).sub(wanted).norm().item<double>() <= tolerance * wanted.norm().item<double>();
  });
}

WholeNumbers::WholeNumbers() : generator_(at::detail::createCPUGenerator(1)) {}

at::Tensor WholeNumbers::between(int64_t least, int64_t most, at::IntArrayRef sizes, at::ScalarType type) {
  return at::randint(least, most + 1, sizes, generator_, at::kLong).to(type);
}

bool agrees_on(c10::Device device, const Operation& operation, const Operation& twin, const Tensors& inputs,
               double tolerance) {
  const c10::InferenceMode with_gradients(false);
  Tensors host;
  Tensors moved;
  for (const at::Tensor& input : inputs) {
    host.push_back(input.clone());  // one made in inference mode could take no gradient
    moved.push_back(host.back().to(device));
  }
  const at::Tensor like = twin(host);
  const at::Tensor result_grad = WholeNumbers().between(-1, 1, like.sizes(), like.scalar_type());
  return agree(value_and_gradients(operation, moved, result_grad.to(device)),
               value_and_gradients(twin, host, result_grad), tolerance);
}

}  // namespace detr
