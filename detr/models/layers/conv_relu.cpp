#include "detr/models/layers/conv_relu.h"

#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/cudnn_convolution_add_relu.h>
#include <ATen/ops/cudnn_convolution_relu.h>
#include <ATen/ops/threshold_backward.h>
#include <torch/csrc/autograd/custom_function.h>

#include "kernels/compare.h"
#include "kernels/cuda/stream.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// As cuDNN takes them, from a stride, a padding and a dilation that both axes share.
std::array<at::DimVector, 3> for_both_axes(const std::vector<int64_t>& steps) {
  return {at::DimVector(2, steps[0]), at::DimVector(2, steps[1]), at::DimVector(2, steps[2])};
}

struct CudnnConvRelu : torch::autograd::Function<CudnnConvRelu> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                            const std::optional<at::Tensor>& shortcut, const at::Tensor& bias,
                            const std::vector<int64_t>& steps) {
    const auto [stride, padding, dilation] = for_both_axes(steps);
    at::Tensor result =
        shortcut ? at::cudnn_convolution_add_relu(input, weight, *shortcut, 1, bias, stride, padding, dilation, 1)
                 : at::cudnn_convolution_relu(input, weight, bias, stride, padding, dilation, 1);
    context->save_for_backward({input, weight, result});
    context->saved_data["steps"] = steps;
    context->saved_data["shortcut"] = shortcut.has_value();
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const auto [stride, padding, dilation] = for_both_axes(context->saved_data["steps"].toIntVector());
    const at::Tensor sum_grad = at::threshold_backward(grads[0], saved[2], 0);
    const auto found =
        at::convolution_backward(sum_grad, saved[0], saved[1], std::nullopt, stride, padding, dilation, false, {0, 0},
                                 1, {context->needs_input_grad(0), context->needs_input_grad(1), false});
    return {std::get<0>(found),
            std::get<1>(found),
            context->saved_data["shortcut"].toBool() ? sum_grad : at::Tensor(),
            {},
            {}};
  }
};

// A stem, a block's last convolution, and a bottleneck's first.
bool agrees_with_twin(c10::Device device) {
  constexpr std::array<std::array<int64_t, 3>, 3> kChannelsKernelStride = {{{3, 7, 2}, {64, 3, 1}, {64, 1, 1}}};
  WholeNumbers numbers;
  for (const at::ScalarType type : {at::kFloat, computes_bfloat16(device) ? at::kBFloat16 : at::kFloat}) {
    const auto some = [&](at::IntArrayRef sizes) { return numbers.between(-1, 1, sizes, type).permute({0, 3, 1, 2}); };
    const at::Tensor bias = numbers.between(-3, 3, {64}, type);
    for (const auto& [channels, kernel, stride] : kChannelsKernelStride) {
      Tensors inputs = {some({2, 8, 6, channels}), some({64, kernel, kernel, channels})};
      if (kernel == 3) inputs.push_back(some({2, 8, 6, 64}));
      const Operation operation = [&bias, step = stride, padding = kernel / 2](const Tensors& in) {
        return conv_relu(in[0], in[1],
                         {{step, step}, padding, 1, bias.to(in[0].device()), in.size() > 2 ? in[2] : at::Tensor()});
      };
      if (!agrees_on(device, operation, operation, inputs, 1e-2)) return false;
    }
  }
  return true;
}

}  // namespace

at::Tensor conv_relu(const at::Tensor& input, const at::Tensor& weight, ConvolutionOptions options) {
  static SelfTest self_test("conv_relu", agrees_with_twin);
  const bool suits = input.is_cuda() && options.stride[0] == options.stride[1] && weight.size(2) % 2 == 1;
  if (suits && choose_path(Kernel::kConvRelu, input.device(), self_test) == Path::kCuda) {
    return CudnnConvRelu::apply(input, weight,
                                options.shortcut.defined() ? std::optional(options.shortcut) : std::nullopt,
                                options.bias, std::vector{options.stride[0], options.padding, options.dilation});
  }
  options.relu = true;
  return convolution(input, weight, options);
}

}  // namespace detr
