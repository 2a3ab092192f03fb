#include <ATen/ops/_addmm_activation.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/threshold_backward.h>

#include "kernels/fused_mlp/passes.h"

namespace detr::mlp_kernel {
namespace {

void* address_of(const at::Tensor& tensor) { return tensor.defined() ? tensor.data_ptr() : nullptr; }

Chain chain_from(const at::Tensor& input, const Dropout& dropout) {
  Chain chain{.precision = Precision::kFloat, .rows = input.size(0), .input = address_of(input), .dropout = dropout};
  if (input.scalar_type() == at::kHalf) chain.precision = Precision::kHalf;
  if (input.scalar_type() == at::kBFloat16) chain.precision = Precision::kBFloat16;
  return chain;
}

// `matrix` is [in, out].
Link link_through(const at::Tensor& matrix, const at::Tensor& output) {
  return {.in = matrix.size(0),
          .out = matrix.size(1),
          .weight = address_of(matrix),
          .in_stride = matrix.stride(0),
          .out_stride = matrix.stride(1),
          .output = address_of(output)};
}

void run(const Chain& chain, const Pass& pass) {
  Method method = Method::kNaive;
  if (pass.variant == MlpVariant::kTiled) method = Method::kTiled;
  if (pass.variant == MlpVariant::kTensorCore) method = Method::kTensorCore;
  chain_cuda(chain, method, current_stream(pass.input.device()));
}

// libtorch calls cuBLASLt for these products, with the bias and ReLU in the epilogue.
void forward_by_library(const Pass& pass) {
  at::Tensor x = pass.input;
  for (size_t i = 0; i < pass.layers.size(); ++i) {
    const auto& [weight, bias] = pass.layers[i];
    at::Tensor output = pass.outputs[i];
    if (i + 1 == pass.layers.size()) {
      at::addmm_out(output, bias, x, weight.t());
    } else {
      at::_addmm_activation_out(output, bias, x, weight.t());
      if (pass.dropout.seed != nullptr) at::dropout_(output, 1 - (1 / pass.dropout.scale), /*train=*/true);
    }
    x = output;
  }
}

// The gradient of each layer's input, and then the result's. The first is undefined unless it is wanted.
std::vector<at::Tensor> input_gradients(const Pass& pass, const at::Tensor& result_grad, bool wants_input) {
  const auto count = static_cast<int>(pass.layers.size());
  std::vector<at::Tensor> grads(count + 1);
  grads[count] = result_grad;
  Chain chain = chain_from(result_grad, pass.dropout);
  for (int i = count - 1; i >= (wants_input ? 0 : 1); --i) {
    const at::Tensor& weight = pass.layers[i].weight;
    if (pass.variant == MlpVariant::kCublasLt) {
      grads[i] = grads[i + 1].mm(weight);
      if (i > 0) grads[i] = at::threshold_backward(grads[i], pass.outputs[i - 1], 0);
      if (i > 0 && pass.dropout.scale != 1) grads[i].mul_(pass.dropout.scale);
      continue;
    }
    grads[i] = at::empty({chain.rows, weight.size(1)}, weight.options());
    Link& link = chain.links[chain.count++] = link_through(weight, grads[i]);
    if (i > 0) link.gate = address_of(pass.outputs[i - 1]);
  }
  if (chain.count > 0) run(chain, pass);
  return grads;
}

// A sum over all rows cannot stay in one block, so the fused variants leave it to cuBLAS.
at::Tensor weight_gradient(const Pass& pass, const at::Tensor& output_grad, const at::Tensor& input) {
  if (pass.variant != MlpVariant::kNaive) return output_grad.t().mm(input);
  at::Tensor grad = at::empty({output_grad.size(1), input.size(1)}, input.options());
  Chain chain = chain_from(output_grad.t(), {});
  chain.transposed = true;
  chain.links[chain.count++] = link_through(input, grad);
  run(chain, pass);
  return grad;
}

}  // namespace

void forward_on_device(const Pass& pass) {
  if (pass.variant == MlpVariant::kCublasLt) {
    forward_by_library(pass);
    return;
  }
  Chain chain = chain_from(pass.input, pass.dropout);
  for (const auto& [weight, bias] : pass.layers) {
    Link& link = chain.links[chain.count] = link_through(weight.t(), pass.outputs[chain.count]);
    link.bias = address_of(bias);
    link.activates = ++chain.count < std::ssize(pass.layers);
  }
  run(chain, pass);
}

Gradients backward_on_device(const Pass& pass, const at::Tensor& result_grad, bool wants_input) {
  const std::vector<at::Tensor> grads = input_gradients(pass, result_grad, wants_input);
  Gradients gradients{grads[0]};
  for (size_t i = 0; i < pass.layers.size(); ++i) {
    gradients.layers.push_back(
        {weight_gradient(pass, grads[i + 1], i == 0 ? pass.input : pass.outputs[i - 1]), grads[i + 1].sum(0)});
  }
  return gradients;
}

}  // namespace detr::mlp_kernel
