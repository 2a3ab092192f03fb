#include "kernels/layer_norm/layer_norm.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/layer_norm.h>

#include "kernels/apply.h"
#include "kernels/layer_norm/launch.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t kNormedRowsPerTask = 256;

// Calls work(task, its rows, where they begin in floats).
template <typename Work>
void for_each_run_of_rows(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& statistics,
                          const Work& work) {
  const int64_t count = statistics.size(0);
  const int64_t width = weight.size(0);
  at::parallel_for(0, divide_up(count, kNormedRowsPerTask), 1, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const int64_t row = task * kNormedRowsPerTask;
      work(task,
           layer_norm_kernel::Rows{std::min(kNormedRowsPerTask, count - row), width,
                                   input.const_data_ptr<float>() + (row * width), weight.const_data_ptr<float>(),
                                   statistics.data_ptr<float>() + (2 * row)},
           row * width);
    }
  });
}

struct LayerNormFunction : torch::autograd::Function<LayerNormFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias) {
    const at::Tensor statistics = input.new_empty({input.numel() / weight.size(0), 2});
    at::Tensor result = at::empty_like(input);
    for_each_run_of_rows(input, weight, statistics, [&](int64_t, const auto& rows, int64_t at) {
      forward_cpu(rows, bias.const_data_ptr<float>(), result.data_ptr<float>() + at);
    });
    context->save_for_backward({input, weight, statistics});
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("fused_layer_norm");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor grad = grads[0].contiguous();
    const at::Tensor input_grad = at::empty_like(saved[0]);
    const at::Tensor sums = grad.new_zeros({divide_up(saved[2].size(0), kNormedRowsPerTask), 2, saved[1].size(0)});
    for_each_run_of_rows(saved[0], saved[1], saved[2], [&](int64_t task, const auto& rows, int64_t at) {
      backward_cpu(rows, grad.const_data_ptr<float>() + at, input_grad.data_ptr<float>() + at,
                   sums.data_ptr<float>() + (task * sums.stride(0)));
    });
    const at::Tensor total = sums.sum(0);
    return {input_grad, total[0], total[1]};
  }
};

}  // namespace

at::Tensor fused_layer_norm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  const int64_t width = input.size(-1);
  const bool suits = width % kMaxLanes == 0 && weight.sizes().equals({width}) && bias.sizes().equals({width});
  if (suits && runs_on_cpu(Kernel::kLayerNorm, input)) {
    return apply_function<LayerNormFunction>(input.contiguous(), weight.contiguous(), bias.contiguous());
  }
  return at::layer_norm(input, {width}, weight, bias, layer_norm_kernel::kEpsilon);
}

}  // namespace detr
