#include "kernels/norm_relu/norm_relu.h"

#include <ATen/Parallel.h>
#include <ATen/ops/addcmul.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/silu.h>

#include <cmath>

#include "kernels/apply.h"
#include "kernels/norm_relu/launch.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using norm_relu_kernel::Rows;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// What the forward pass finds, as the rows of one tensor.
enum Found : uint8_t { kMean, kScale, kShift, kInverseDeviation, kFound };

Rows rows_of(const at::Tensor& input, const at::Tensor& found, const AfterNorm& after) {
  const int64_t channels = input.size(1);
  const auto row = [&](Found which) { return found.const_data_ptr<float>() + (which * channels); };
  Rows rows{input.const_data_ptr<float>(),
            input.numel() / channels,
            channels,
            row(kMean),
            row(kScale),
            row(kShift),
            after.activation};
  if (after.shortcut.defined()) rows.shortcut = after.shortcut.const_data_ptr<float>();
  if (after.gain.defined()) {
    rows.gain = *after.gain.const_data_ptr<float>();
    rows.bias = *after.bias.const_data_ptr<float>();
  }
  return rows;
}

// Calls work(a thread's rows, where they begin in floats, `count` sums of its own), and adds those up: in a fixed
// order, so that a run repeats to the bit.
template <typename Work>
std::vector<double> in_parts(const Rows& all, int64_t count, Work work) {
  const int64_t parts = at::in_parallel_region() ? 1 : at::get_num_threads();
  std::vector sums(parts, std::vector<double>(count + kMaxLanes));  // apart by a cache line
  at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      const int64_t row = all.count * part / parts;
      Rows rows = all;
      rows.count = (all.count * (part + 1) / parts) - row;
      rows.input += row * all.channels;
      if (rows.shortcut != nullptr) rows.shortcut += row * all.channels;
      if (rows.grad != nullptr) rows.grad += row * all.grad_stride;
      work(rows, row * all.channels, sums[part].data());
    }
  });
  for (int64_t part = 1; part < parts; ++part)
    std::ranges::transform(sums[0], sums[part], sums[0].begin(), std::plus());
  return sums[0];
}

std::vector<double> sums_of(const Rows& all) {
  return in_parts(all, 2 * all.channels, [](const Rows& rows, int64_t, double* sums) { add_sums_cpu(rows, sums); });
}

// Turns the gains in `found` into scales, by the batch's statistics.
void measure_batch(const Rows& all, const at::Tensor& found, const RunningStatistics& running) {
  auto values = found.accessor<float, 2>();
  // Sums about the first row lose no digits to a large mean.
  std::copy_n(all.input, all.channels, values[kMean].data());
  const std::vector<double> sums = sums_of(all);
  const auto count = static_cast<double>(all.count);
  for (int64_t channel = 0; channel < all.channels; ++channel) {
    const double offset = sums[channel] / count;
    const double variance = std::max((sums[all.channels + channel] / count) - (offset * offset), 0.0);
    values[kMean][channel] += static_cast<float>(offset);
    values[kInverseDeviation][channel] = static_cast<float>(1 / std::sqrt(variance + running.epsilon));
    values[kScale][channel] *= values[kInverseDeviation][channel];
    const auto follow = [&](const at::Tensor& statistic, double now) {
      float& kept = statistic.accessor<float, 1>()[channel];
      kept += static_cast<float>(running.momentum * (now - kept));
    };
    follow(running.mean, values[kMean][channel]);
    follow(running.variance, variance * count / (count - 1));
  }
}

// Gives the gradients of the norm's weight and bias, and fills in what the batch's statistics take from the input's.
std::pair<at::Tensor, at::Tensor> through_statistics(const Rows& all, const at::Tensor& found,
                                                     std::vector<float>& trend) {
  const std::vector<double> sums = sums_of(all);
  const auto count = static_cast<double>(all.count);
  const at::Tensor weight_grad = found.new_empty({all.channels});
  const at::Tensor bias_grad = found.new_empty({all.channels});
  for (int64_t channel = 0; channel < all.channels; ++channel) {
    const double inverse = found.accessor<float, 2>()[kInverseDeviation][channel];
    const double weighted = sums[all.channels + channel] * inverse;
    bias_grad.data_ptr<float>()[channel] = static_cast<float>(sums[channel]);
    weight_grad.data_ptr<float>()[channel] = static_cast<float>(weighted);
    trend[channel] = static_cast<float>(all.scale[channel] * sums[channel] / count);
    trend[all.channels + channel] = static_cast<float>(all.scale[channel] * weighted * inverse / count);
  }
  return {weight_grad, bias_grad};
}

// How far apart the pixels of `map` are, if they are in the order of `like` with contiguous channels. Otherwise 0.
int64_t pixel_stride(const at::Tensor& map, const at::Tensor& like) {
  int64_t stride = 0;
  for (const int axis : {0, 2, 3}) {
    if (like.size(axis) == 1) continue;
    const int64_t pixels = like.stride(axis) / like.size(1);
    if (stride == 0) stride = map.stride(axis) / pixels;
    if (map.stride(axis) != stride * pixels) return 0;
  }
  return map.stride(1) == 1 && stride >= like.size(1) ? stride : 0;
}

using Optional = std::optional<at::Tensor>;

struct NormRelu : torch::autograd::Function<NormRelu> {
  // Without `running`, the weight and bias are the constant scale and shift.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias, const Optional& shortcut, const Optional& last_gain,
                            const Optional& last_bias, Activation activation, const RunningStatistics* running) {
    const AfterNorm after{shortcut.value_or(at::Tensor()), activation, last_gain.value_or(at::Tensor()),
                          last_bias.value_or(at::Tensor())};
    const at::Tensor found = input.new_zeros({kFound, input.size(1)});
    for (int64_t channel = 0; channel < input.size(1); ++channel) {
      found.accessor<float, 2>()[kScale][channel] = weight.accessor<float, 1>()[channel];
      found.accessor<float, 2>()[kShift][channel] = bias.accessor<float, 1>()[channel];
    }
    const Rows all = rows_of(input, found, after);
    if (running != nullptr) measure_batch(all, found, *running);
    at::Tensor result = at::empty_like(input);
    in_parts(all, 0, [&](const Rows& rows, int64_t at, double*) { forward_cpu(rows, result.data_ptr<float>() + at); });
    context->save_for_backward({input, found, after.shortcut, after.gain, after.bias});
    context->saved_data["activation"] = static_cast<int64_t>(activation);
    context->saved_data["measured"] = running != nullptr;
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("norm_relu");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor& input = saved[0];
    const AfterNorm after{saved[2], static_cast<Activation>(context->saved_data["activation"].toInt()), saved[3],
                          saved[4]};
    Rows all = rows_of(input, saved[1], after);
    const int64_t stride = pixel_stride(grads[0], input);
    const at::Tensor grad = stride > 0 ? grads[0] : at::empty_like(input).copy_(grads[0]);
    all.grad = grad.const_data_ptr<float>();
    all.grad_stride = stride > 0 ? stride : all.channels;

    variable_list found(8);
    std::vector<float> trend(2 * all.channels);
    if (context->saved_data["measured"].toBool())
      std::tie(found[1], found[2]) = through_statistics(all, saved[1], trend);
    found[0] = at::empty_like(input);
    if (after.shortcut.defined()) found[3] = at::empty_like(input);
    const std::vector<double> last = in_parts(all, 2, [&](const Rows& rows, int64_t at, double* sums) {
      backward_cpu(rows, {trend.data(), found[0].data_ptr<float>() + at,
                          found[3].defined() ? found[3].data_ptr<float>() + at : nullptr,
                          after.gain.defined() ? sums : nullptr});
    });
    for (size_t i = 0; i < 2 && after.gain.defined(); ++i) found[4 + i] = input.new_full(after.gain.sizes(), last[i]);
    return found;
  }
};

// Undefined if the kernel cannot take it.
at::Tensor by_kernel(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                     const RunningStatistics* running, const AfterNorm& after) {
  const auto has_each_channel = [&](const at::Tensor& values) { return values.sizes().equals({input.size(1)}); };
  const at::Tensor& shortcut = after.shortcut;
  const bool suits = input.dim() == 4 && input.is_non_overlapping_and_dense() &&
                     (input.stride(1) == 1 || input.size(1) == 1) && input.numel() > input.size(1) &&
                     has_each_channel(weight) && has_each_channel(bias) &&
                     (running == nullptr || (has_each_channel(running->mean) && has_each_channel(running->variance))) &&
                     (!shortcut.defined() || (shortcut.sizes() == input.sizes() && shortcut.dtype() == input.dtype()));
  if (!suits || !runs_on_cpu(Kernel::kNormRelu, input)) return {};
  const auto if_defined = [](const at::Tensor& tensor) { return tensor.defined() ? Optional(tensor) : std::nullopt; };
  const bool in_order = !shortcut.defined() || pixel_stride(shortcut, input) == input.size(1);
  return apply_function<NormRelu>(input, weight, bias,
                                  if_defined(in_order ? shortcut : at::empty_like(input).copy_(shortcut)),
                                  if_defined(after.gain), if_defined(after.bias), after.activation, running);
}

at::Tensor finished(at::Tensor map, const AfterNorm& after) {
  if (after.shortcut.defined()) map.add_(after.shortcut);
  if (after.activation == Activation::kRelu) map.relu_();
  if (after.activation == Activation::kSilu) map = at::silu(map);
  return after.gain.defined() ? at::addcmul(after.bias.to(map.dtype()), map, after.gain.to(map.dtype())) : map;
}

}  // namespace

at::Tensor norm_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                     const RunningStatistics& running, const AfterNorm& after) {
  if (at::Tensor result = by_kernel(input, weight, bias, &running, after); result.defined()) return result;
  return finished(at::batch_norm(input, weight, bias, running.mean, running.variance, /*training=*/true,
                                 running.momentum, running.epsilon, /*cudnn_enabled=*/true),
                  after);
}

at::Tensor constant_norm_relu(const at::Tensor& input, const at::Tensor& scale, const at::Tensor& shift,
                              const AfterNorm& after) {
  if (at::Tensor result = by_kernel(input, scale.detach(), shift.detach(), nullptr, after); result.defined())
    return result;
  const auto by_channel = [&](const at::Tensor& values) { return values.detach().to(input.dtype()).view({-1, 1, 1}); };
  return finished(at::addcmul(by_channel(shift), input, by_channel(scale)), after);
}

}  // namespace detr
