#include "kernels/norm_relu/norm_relu.h"

#include <ATen/Parallel.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/empty_like.h>

#include <cmath>

#include "kernels/apply.h"
#include "kernels/norm_relu/launch.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using norm_relu_kernel::Rows;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// What the forward pass finds, as the rows of one tensor.
enum Found : uint8_t { kMean, kScale, kShift, kInverseDeviation, kFound };

Rows rows_of(const at::Tensor& input, const float* grad, const at::Tensor& found) {
  const int64_t channels = input.size(1);
  const auto row = [&](Found which) { return found.const_data_ptr<float>() + (which * channels); };
  return {
      input.const_data_ptr<float>(), grad, input.numel() / channels, channels, row(kMean), row(kScale), row(kShift)};
}

// Calls work(a thread's rows, where they begin in floats, their number among the parts).
template <typename Work>
void in_parts(const Rows& all, Work work) {
  const int64_t parts = at::in_parallel_region() ? 1 : at::get_num_threads();
  at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      const int64_t row = all.count * part / parts;
      Rows rows = all;
      rows.count = (all.count * (part + 1) / parts) - row;
      rows.input += row * all.channels;
      if (rows.grad != nullptr) rows.grad += row * all.channels;
      work(rows, row * all.channels, part);
    }
  });
}

// Added in a fixed order, so that a run repeats to the bit.
std::vector<double> sums_of(const Rows& all) {
  std::vector parts(at::get_num_threads(), std::vector<double>(2 * all.channels));
  in_parts(all, [&](const Rows& rows, int64_t, int64_t part) { add_sums_cpu(rows, parts[part].data()); });
  for (size_t part = 1; part < parts.size(); ++part) {
    std::ranges::transform(parts[0], parts[part], parts[0].begin(), std::plus());
  }
  return parts[0];
}

struct NormRelu : torch::autograd::Function<NormRelu> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias, const RunningStatistics* running) {
    const at::Tensor found = input.new_zeros({kFound, input.size(1)});
    const Rows all = rows_of(input, nullptr, found);
    auto values = found.accessor<float, 2>();
    // Sums about the first row lose no digits to a large mean.
    std::copy_n(all.input, all.channels, values[kMean].data());
    const std::vector<double> sums = sums_of(all);
    const auto count = static_cast<double>(all.count);
    for (int64_t channel = 0; channel < all.channels; ++channel) {
      const double offset = sums[channel] / count;
      const double variance = std::max((sums[all.channels + channel] / count) - (offset * offset), 0.0);
      values[kMean][channel] += static_cast<float>(offset);
      values[kInverseDeviation][channel] = static_cast<float>(1 / std::sqrt(variance + running->epsilon));
      values[kScale][channel] = weight.accessor<float, 1>()[channel] * values[kInverseDeviation][channel];
      values[kShift][channel] = bias.accessor<float, 1>()[channel];
      const auto follow = [&](const at::Tensor& statistic, double now) {
        float& kept = statistic.accessor<float, 1>()[channel];
        kept += static_cast<float>(running->momentum * (now - kept));
      };
      follow(running->mean, values[kMean][channel]);
      follow(running->variance, variance * count / (count - 1));
    }
    at::Tensor result = at::empty_like(input);
    in_parts(all, [&](const Rows& rows, int64_t at, int64_t) { forward_cpu(rows, result.data_ptr<float>() + at); });
    context->save_for_backward({input, found});
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("norm_relu");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor grad =
        grads[0].strides() == saved[0].strides() ? grads[0] : at::empty_like(saved[0]).copy_(grads[0]);
    const Rows all = rows_of(saved[0], grad.const_data_ptr<float>(), saved[1]);
    const std::vector<double> sums = sums_of(all);
    const auto count = static_cast<double>(all.count);
    const at::Tensor weight_grad = grad.new_empty({all.channels});
    const at::Tensor bias_grad = grad.new_empty({all.channels});
    std::vector<float> trend(2 * all.channels);
    for (int64_t channel = 0; channel < all.channels; ++channel) {
      const double inverse = saved[1].accessor<float, 2>()[kInverseDeviation][channel];
      const double weighted = sums[all.channels + channel] * inverse;
      bias_grad.data_ptr<float>()[channel] = static_cast<float>(sums[channel]);
      weight_grad.data_ptr<float>()[channel] = static_cast<float>(weighted);
      trend[channel] = static_cast<float>(all.scale[channel] * sums[channel] / count);
      trend[all.channels + channel] = static_cast<float>(all.scale[channel] * weighted * inverse / count);
    }
    const at::Tensor input_grad = at::empty_like(saved[0]);
    in_parts(all, [&](const Rows& rows, int64_t at, int64_t) {
      backward_cpu(rows, trend.data(), input_grad.data_ptr<float>() + at);
    });
    return {input_grad, weight_grad, bias_grad, {}};
  }
};

}  // namespace

at::Tensor norm_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                     const RunningStatistics& running) {
  const bool suits = input.dim() == 4 && input.is_non_overlapping_and_dense() &&
                     (input.stride(1) == 1 || input.size(1) == 1) && input.numel() > input.size(1) &&
                     std::ranges::all_of(std::array{&weight, &bias, &running.mean, &running.variance},
                                         [&](const at::Tensor* values) { return values->numel() == input.size(1); });
  if (suits && runs_on_cpu(Kernel::kNormRelu, input)) return apply_function<NormRelu>(input, weight, bias, &running);
  return at::batch_norm(input, weight, bias, running.mean, running.variance, /*training=*/true, running.momentum,
                        running.epsilon, /*cudnn_enabled=*/true)
      .relu_();
}

}  // namespace detr
