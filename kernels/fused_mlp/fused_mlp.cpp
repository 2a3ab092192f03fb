#include "kernels/fused_mlp/fused_mlp.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <c10/core/DeviceGuard.h>

#include "kernels/apply.h"
#include "kernels/compare.h"
#include "kernels/fused_mlp/passes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Past this the weights outgrow a core's cache, and a library's blocked product is faster.
constexpr int64_t kMostWeightsOnCpu = 1 << 19;

// Past this a GPU's time goes to arithmetic, where a library is better, and not to launches.
constexpr int64_t kMostRowsOnChip = 8192;

// Returns the largest width.
int64_t check_arguments(const at::Tensor& input, const std::vector<MlpLayer>& layers, double dropout) {
  TORCH_CHECK_VALUE(dropout >= 0 && dropout < 1, "fused_mlp: expected dropout from 0 to below 1, found ", dropout);
  TORCH_CHECK_VALUE(input.dim() > 0 && input.is_floating_point(),
                    "fused_mlp: expected floating-point input [..., in], found ", input.dtype(), " ", input.sizes());
  int64_t width = input.size(-1);
  int64_t widest = width;
  for (size_t i = 0; i < layers.size(); ++i) {
    const auto& [weight, bias] = layers[i];
    TORCH_CHECK_VALUE(weight.dim() == 2 && weight.size(1) == width && weight.numel() > 0, "fused_mlp: expected layer ",
                      i, " to have a weight [out, ", width, "] that is not empty, found ", weight.sizes());
    width = weight.size(0);
    widest = std::max(widest, width);
    TORCH_CHECK_VALUE(!bias.defined() || (bias.dim() == 1 && bias.size(0) == width), "fused_mlp: expected layer ", i,
                      " to have a bias [", width, "], found ", bias.sizes());
    for (const at::Tensor* other : {&weight, &bias}) {
      TORCH_CHECK_VALUE(!other->defined() || (other->device() == input.device() && other->dtype() == input.dtype()),
                        "fused_mlp: expected every tensor to be ", input.dtype(), " on ", input.device(), ", found ",
                        other->dtype(), " on ", other->device());
    }
  }
  return widest;
}

MlpVariant variant_for(MlpVariant asked, const at::Tensor& input, int64_t widest) {
  const bool single = input.scalar_type() == at::kFloat;
  if (asked == MlpVariant::kDefault) {
    if (widest > mlp_kernel::kWidestOnChip || input.numel() / input.size(-1) > kMostRowsOnChip)
      return MlpVariant::kCublasLt;
    return single ? MlpVariant::kTiled : MlpVariant::kTensorCore;
  }
  TORCH_CHECK_VALUE(asked != MlpVariant::kTensorCore || !single, "fused_mlp: tensor cores need float16 or bfloat16");
  TORCH_CHECK_VALUE(
      widest <= mlp_kernel::kWidestOnChip || asked == MlpVariant::kNaive || asked == MlpVariant::kCublasLt,
      "fused_mlp: this variant holds widths up to ", mlp_kernel::kWidestOnChip, ", found ", widest,
      ". Use the default.");
  return asked;
}

at::Tensor rows_of(const at::Tensor& values) { return values.dim() == 2 ? values : values.view({-1, values.size(-1)}); }

struct Plan {
  Path path;
  MlpOptions options;
  bool keeps_hidden;
};

struct FusedMlpFunction : torch::autograd::Function<FusedMlpFunction> {
  // `tensors` is the input, then each layer's weight and bias; all contiguous. Views taken outside would be recorded.
  static at::Tensor forward(AutogradContext* context, at::TensorList tensors, const Plan& plan) {
    const c10::DeviceGuard guard(tensors[0].device());
    mlp_kernel::Pass pass = pass_of(tensors, tensors.size() / 2, plan.options);
    for (const MlpLayer& layer : pass.layers) {
      const bool stored = plan.keeps_hidden || &layer == &pass.layers.back();
      pass.outputs.push_back(stored ? at::empty({pass.input.size(0), layer.weight.size(0)}, pass.input.options())
                                    : at::Tensor());
    }
    const at::Tensor seed = plan.options.dropout > 0 ? pass.input.new_empty({1}, at::kLong).random_() : at::Tensor();
    if (seed.defined()) pass.dropout.seed = seed.const_data_ptr<int64_t>();
    (plan.path == Path::kCuda ? mlp_kernel::forward_on_device : mlp_kernel::forward_on_cpu)(pass);

    variable_list saved = tensors.vec();
    saved.insert(saved.end(), pass.outputs.begin(), pass.outputs.end() - 1);
    context->save_for_backward(saved);
    context->saved_data["dropout"] = plan.options.dropout;
    context->saved_data["variant"] = static_cast<int64_t>(plan.options.variant);
    context->saved_data["cuda"] = plan.path == Path::kCuda;
    at::DimVector sizes(tensors[0].sizes());
    sizes.back() = pass.outputs.back().size(1);
    return pass.outputs.back().resize_(sizes);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("fused_mlp");
    const variable_list saved = context->get_saved_variables();
    const auto count = std::ssize(saved) / 3;
    mlp_kernel::Pass pass = pass_of(
        saved, count,
        {context->saved_data["dropout"].toDouble(), static_cast<MlpVariant>(context->saved_data["variant"].toInt())});
    pass.outputs.assign(saved.end() - (count - 1), saved.end());
    pass.outputs.emplace_back();
    const auto run =
        context->saved_data["cuda"].toBool() ? mlp_kernel::backward_on_device : mlp_kernel::backward_on_cpu;
    const mlp_kernel::Gradients found = run(pass, rows_of(grads[0].contiguous()), context->needs_input_grad(0));

    variable_list all = {found.input.defined() ? found.input.resize_(saved[0].sizes()) : at::Tensor()};
    for (const auto& [weight, bias] : found.layers) all.insert(all.end(), {weight, bias});
    all.emplace_back();  // the plan's
    return all;
  }

  static mlp_kernel::Pass pass_of(at::TensorList tensors, size_t layers, const MlpOptions& options) {
    mlp_kernel::Pass pass{
        .input = rows_of(tensors[0]), .dropout = HashedDropout::of_share(options.dropout), .variant = options.variant};
    for (size_t i = 0; i < layers; ++i) pass.layers.push_back({tensors[1 + (2 * i)], tensors[2 + (2 * i)]});
    return pass;
  }
};

bool mlp_agrees_with_twin(c10::Device device) {
  const auto layers = [](const Tensors& in) { return std::vector<MlpLayer>{{in[1], in[2]}, {in[3], in[4]}}; };
  return std::ranges::all_of(std::array{at::kFloat, at::kHalf, at::kBFloat16}, [&](at::ScalarType type) {
    WholeNumbers numbers;
    const auto some = [&](at::IntArrayRef sizes) { return numbers.between(-1, 1, sizes, type); };
    return agrees_on(
        device, [&](const Tensors& in) { return fused_mlp(in[0], layers(in)); },
        [&](const Tensors& in) { return fused_mlp_reference(in[0], layers(in)); },
        {some({19, 21}), some({35, 21}), some({35}), some({5, 35}), some({5})}, 1e-2);
  });
}

// A single row does not repay packing the weights.
bool suits_cpu(const at::Tensor& input, const std::vector<MlpLayer>& layers) {
  return input.scalar_type() == at::kFloat && input.numel() > input.size(-1) &&
         std::ranges::all_of(layers, [](const MlpLayer& layer) { return layer.weight.numel() <= kMostWeightsOnCpu; });
}

at::Tensor run(const at::Tensor& input, const std::vector<MlpLayer>& layers, Plan plan, int64_t widest) {
  Tensors tensors = {input.contiguous()};
  for (const auto& [weight, bias] : layers) {
    tensors.insert(tensors.end(),
                   {weight.contiguous(), bias.defined() ? bias.contiguous() : weight.new_zeros({weight.size(0)})});
  }
  plan.keeps_hidden = at::GradMode::is_enabled() && std::ranges::any_of(tensors, &at::Tensor::requires_grad);
  if (plan.path == Path::kCuda) {
    plan.options.variant = variant_for(plan.options.variant, tensors[0], widest);
    plan.keeps_hidden |= plan.options.variant == MlpVariant::kNaive || plan.options.variant == MlpVariant::kCublasLt;
  }
  return apply_function<FusedMlpFunction>(at::TensorList(tensors), plan);
}

}  // namespace

at::Tensor fused_mlp(const at::Tensor& input, const std::vector<MlpLayer>& layers, const MlpOptions& options) {
  TORCH_CHECK_VALUE(layers.size() == 2 || layers.size() == 3, "fused_mlp: expected 2 or 3 layers, found ",
                    layers.size());
  const int64_t widest = check_arguments(input, layers, options.dropout);
  static SelfTest self_test("fused_mlp", mlp_agrees_with_twin);
  const bool suits = runs_cuda_kernels(input.device()) ? input.element_size() == 2 || input.scalar_type() == at::kFloat
                                                       : suits_cpu(input, layers);
  const Path path =
      suits && input.numel() > 0 ? choose_path(Kernel::kFusedMlp, input.device(), self_test) : Path::kTwin;
  if (path == Path::kTwin) return fused_mlp_reference(input, layers, options.dropout);

  return run(input, layers, {path, options}, widest);
}

at::Tensor fused_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  if (!input.is_cpu()) return at::linear(input, weight, bias);
  const std::vector<MlpLayer> layers = {{weight, bias}};
  const int64_t widest = check_arguments(input, layers, 0);
  if (!suits_cpu(input, layers) || !runs_on_cpu(Kernel::kFusedMlp, input)) return at::linear(input, weight, bias);
  return run(input, layers, {Path::kCpu}, widest);
}

}  // namespace detr
