#include "kernels/linear_max/line_pool.h"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>

#include "kernels/apply.h"
#include "kernels/frozen_weights.h"
#include "kernels/linear_max/launch.h"
#include "kernels/linear_max/linear_max.h"
#include "kernels/named_twin.h"
#include "kernels/shared_gradient.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

linear_max_kernel::Lines lines_of(const at::Tensor& map, const at::Tensor& hint, const at::Tensor& weight,
                                  const at::Tensor& winner) {
  return {{map.size(2), map.size(3), winner.size(2)},
          map.size(1),
          map.const_data_ptr<float>(),
          hint.defined() ? hint.const_data_ptr<float>() : nullptr,
          weight.const_data_ptr<float>(),
          winner.data_ptr<int32_t>()};
}

struct LinePoolFunction : torch::autograd::Function<LinePoolFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& map, const at::Tensor& weight,
                            const at::Tensor& bias, const std::optional<at::Tensor>& given_hint) {
    const at::Tensor hint = given_hint.value_or(at::Tensor());
    const at::Tensor winner = map.new_empty({map.size(0), map.size(1), weight.size(0)}, at::kInt);
    at::Tensor result = map.new_empty({map.size(0), map.size(1), weight.size(0) + map.size(3)});
    const at::Tensor columns =
        FrozenWeights::kept_or_made(weight.t(), Derived::kPacked, [&] { return weight.t().contiguous(); });
    const linear_max_kernel::Lines args = lines_of(map, hint, columns, winner);
    at::parallel_for(0, map.size(0) * map.size(1), divide_up(kMultiplyAddsPerTask, map.size(2) * weight.numel()),
                     [&](int64_t first, int64_t last) {
                       pool_lines_cpu(args, bias.const_data_ptr<float>(), result.data_ptr<float>(), first, last);
                     });
    context->save_for_backward({map, hint, weight, winner});
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("line_pool");
    const variable_list saved = context->get_saved_variables();
    const linear_max_kernel::Lines args = lines_of(saved[0], saved[1], saved[2], saved[3]);
    const int64_t images = saved[0].size(0);
    const at::Tensor grad = grads[0].contiguous();
    at::Tensor map_grad;
    at::Tensor* shared = shared_gradient_of(saved[0]);
    at::Tensor& sum = shared != nullptr ? *shared : map_grad;
    const bool adds = sum.defined();
    sum = adds ? sum.contiguous() : at::empty_like(saved[0]);
    const at::Tensor hint_grad = grad.new_zeros({images, args.sizes.points, args.sizes.in});
    const at::Tensor weight_grads = grad.new_zeros({images, args.sizes.out, args.sizes.in});
    const at::Tensor bias_grads = grad.new_zeros({images, args.sizes.out});
    at::parallel_for(0, images, 1, [&](int64_t first, int64_t last) {
      for (int64_t image = first; image < last; ++image) {
        const auto own = [&](const at::Tensor& all) { return all.data_ptr<float>() + (image * all.stride(0)); };
        pool_lines_backward_cpu(args,
                                {grad.const_data_ptr<float>(), sum.data_ptr<float>(), adds, own(hint_grad),
                                 own(weight_grads), own(bias_grads)},
                                image);
      }
    });
    return {map_grad, weight_grads.sum(0), bias_grads.sum(0), args.hint != nullptr ? hint_grad : at::Tensor()};
  }
};

}  // namespace

at::Tensor line_pool(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& hint) {
  const bool suits = map.dim() == 4 && bias.dim() == 1 && weight.sizes().equals({bias.size(0), map.size(3)}) &&
                     weight.size(0) % kMaxLanes == 0 && weight.size(1) % kMaxLanes == 0 &&
                     (!hint.defined() || hint.sizes().equals({map.size(0), map.size(2), map.size(3)}));
  if (suits && runs_on_cpu(Kernel::kLinearMax, map)) {
    return apply_function<LinePoolFunction>(map.contiguous(), weight.contiguous(), bias.contiguous(),
                                            hint.defined() ? std::optional(hint.contiguous()) : std::nullopt);
  }
  const auto twin = [&] {
    const at::Tensor points = hint.defined() ? map.add(hint.unsqueeze(1)).relu_() : map;
    return at::cat({linear_max(points, weight, bias), points.mean(2)}, -1);
  };
  return suits ? named_twin("detr::line_pool", {map, weight, bias, hint}, twin) : twin();
}

}  // namespace detr
