#include "kernels/linear_max/linear_max.h"

#include <ATen/Parallel.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>

#include "kernels/apply.h"
#include "kernels/compare.h"
#include "kernels/linear_max/launch.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Weight gradients are summed in a fixed number of parts, so that the thread count cannot change the bits.
constexpr int64_t kGradientParts = 16;
constexpr int64_t kGradientPartsOnGpu = 256;

void check_arguments(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias,
                     const at::Tensor& mask) {
  TORCH_CHECK_VALUE(points.dim() == 3 || points.dim() == 4,
                    "linear_max: expected points [sets, N, in] or [batch, sets, N, in], found ", points.sizes());
  TORCH_CHECK_VALUE(weight.dim() == 2 && weight.size(1) == points.size(-1), "linear_max: expected weight [out, ",
                    points.size(-1), "], found ", weight.sizes());
  TORCH_CHECK_VALUE(!bias.defined() || (bias.dim() == 1 && bias.size(0) == weight.size(0)),
                    "linear_max: expected bias [", weight.size(0), "], found ", bias.sizes());
  at::DimVector mask_sizes(points.sizes().slice(0, points.dim() - 1));
  if (points.dim() == 4 && points.size(1) == 1 && mask.defined() && mask.dim() == 3) mask_sizes[1] = mask.size(1);
  const at::IntArrayRef mask_shape = mask_sizes;
  TORCH_CHECK_VALUE(!mask.defined() || (mask.sizes() == mask_shape && mask.scalar_type() == at::kBool),
                    "linear_max: expected a Bool mask ", mask_shape, ", found ", mask.scalar_type(), " ", mask.sizes());
  for (const at::Tensor* other : {&weight, &bias, &mask}) {
    TORCH_CHECK_VALUE(!other->defined() || other->device() == points.device(), "linear_max: expected every tensor on ",
                      points.device(), ", found one on ", other->device());
  }
}

linear_max_kernel::Layout layout_of(const at::Tensor& points, int64_t sets_per_item) {
  return {sets_per_item, points.stride(0), points.size(1) == 1 ? 0 : points.stride(1), points.stride(2)};
}

at::Tensor with_padded_rows(const at::Tensor& matrix) {
  return at::constant_pad_nd(matrix, {0, round_up(matrix.size(1), kMaxLanes) - matrix.size(1)}).contiguous();
}

struct FusedLinearMax : torch::autograd::Function<FusedLinearMax> {
  // points [batch, sets, N, in]; bias and mask contiguous.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& points, const at::Tensor& weight,
                            const std::optional<at::Tensor>& bias, const std::optional<at::Tensor>& mask, Path path) {
    const c10::DeviceGuard guard(points.device());
    const int64_t sets_per_item = mask ? mask->size(-2) : points.size(1);
    const int64_t sets = points.size(0) * sets_per_item;
    const linear_max_kernel::Sizes sizes{points.size(2), points.size(3), weight.size(0)};
    at::Tensor result = at::empty({points.size(0), sets_per_item, sizes.out}, points.options());
    const at::Tensor winner = at::empty_like(result, at::kInt);
    const at::Tensor packed = with_padded_rows(weight.t());
    const linear_max_kernel::Forward args{.sizes = sizes,
                                          .points = points.const_data_ptr<float>(),
                                          .layout = layout_of(points, sets_per_item),
                                          .weight = packed.const_data_ptr<float>(),
                                          .bias = bias ? bias->const_data_ptr<float>() : nullptr,
                                          .mask = mask ? mask->const_data_ptr<bool>() : nullptr,
                                          .result = result.data_ptr<float>(),
                                          .winner = winner.data_ptr<int32_t>()};
    if (path == Path::kCuda) {
      linear_max_kernel::forward_cuda(args, sets, current_stream(points.device()));
    } else {
      at::parallel_for(0, sets, divide_up(kMultiplyAddsPerTask, sizes.points * sizes.in * sizes.out),
                       [&](int64_t first, int64_t last) { linear_max_kernel::forward_cpu(args, first, last); });
    }
    context->saved_data["cuda"] = path == Path::kCuda;
    context->save_for_backward({points, weight, winner});
    context->saved_data["has_bias"] = bias.has_value();
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("linear_max");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor& points = saved[0];
    const linear_max_kernel::Sizes sizes{points.size(2), points.size(3), saved[1].size(0)};
    const bool cuda = context->saved_data["cuda"].toBool();
    const int64_t sets_per_item = saved[2].size(1);
    const int64_t groups = points.size(0) * points.size(1);  // of sets that share their points
    const int64_t group_size = sets_per_item / points.size(1);
    const int64_t parts = cuda ? std::min(groups * group_size, kGradientPartsOnGpu) : std::min(groups, kGradientParts);

    const at::Tensor weight = with_padded_rows(saved[1]);
    const at::Tensor result_grad = grads[0].contiguous();
    const at::Tensor weight_grads = at::zeros({parts, sizes.out, weight.size(1)}, points.options());
    const at::Tensor bias_grads = at::zeros({parts, sizes.out}, points.options());
    at::Tensor points_grad;
    if (context->needs_input_grad(0)) {
      // The input's own strides spare the producer of a permuted view a transpose.
      points_grad =
          points.is_non_overlapping_and_dense() ? at::empty_like(points) : at::empty(points.sizes(), points.options());
    }
    const linear_max_kernel::Backward args{
        .sizes = sizes,
        .points = points.const_data_ptr<float>(),
        .layout = layout_of(points, sets_per_item),
        .weight = weight.const_data_ptr<float>(),
        .result_grad = result_grad.const_data_ptr<float>(),
        .winner = saved[2].const_data_ptr<int32_t>(),
        .points_grad = points_grad.defined() ? points_grad.data_ptr<float>() : nullptr,
        .grad_layout = layout_of(points_grad.defined() ? points_grad : points, sets_per_item),
        .weight_grad = weight_grads.data_ptr<float>(),
        .bias_grad = bias_grads.data_ptr<float>()};
    if (cuda) {
      if (points_grad.defined()) points_grad.zero_();
      linear_max_kernel::backward_cuda(args, groups * group_size, parts, current_stream(points.device()));
    } else {
      at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
        for (int64_t part = first; part < last; ++part) {
          linear_max_kernel::Backward own = args;
          own.weight_grad += part * weight.numel();
          own.bias_grad += part * sizes.out;
          linear_max_kernel::backward_cpu(own, groups * part / parts * group_size,
                                          groups * (part + 1) / parts * group_size);
        }
      });
    }
    return {points_grad,
            weight_grads.narrow(2, 0, sizes.in).sum(0),
            context->saved_data["has_bias"].toBool() ? bias_grads.sum(0) : at::Tensor(),
            {},
            {}};
  }
};

std::optional<at::Tensor> contiguous_if_given(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor.contiguous()) : std::nullopt;
}

bool linear_max_agrees_with_twin(c10::Device device) {
  WholeNumbers numbers;
  return agrees_on(
      device, [](const Tensors& in) { return linear_max(in[0], in[1], in[2], in[3]); },
      [](const Tensors& in) { return linear_max_reference(in[0], in[1], in[2], in[3]); },
      {numbers.between(-9, 9, {3, 37, 35}), numbers.between(-9, 9, {67, 35}), numbers.between(-9, 9, {67}),
       numbers.between(0, 1, {3, 37}, at::kBool)});
}

}  // namespace

at::Tensor linear_max(const at::Tensor& points, const at::Tensor& weight, const at::Tensor& bias,
                      const at::Tensor& mask) {
  check_arguments(points, weight, bias, mask);
  const auto is_float = [](const at::Tensor& t) { return !t.defined() || t.scalar_type() == at::kFloat; };
  static SelfTest self_test("linear_max", linear_max_agrees_with_twin);
  const bool suits = is_float(points) && is_float(weight) && is_float(bias) && points.numel() > 0 &&
                     weight.numel() > 0 && (!mask.defined() || mask.numel() > 0);
  const Path path = suits ? choose_path(Kernel::kLinearMax, points.device(), self_test) : Path::kTwin;
  if (path == Path::kTwin) return linear_max_reference(points, weight, bias, mask);

  const at::Tensor sets = points.stride(-1) == 1 ? points : points.contiguous();
  const at::Tensor result = apply_function<FusedLinearMax>(points.dim() == 4 ? sets : sets.unsqueeze(0), weight,
                                                           contiguous_if_given(bias), contiguous_if_given(mask), path);
  return points.dim() == 4 ? result : result.squeeze(0);
}

}  // namespace detr
