#include <ATen/Parallel.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/group_norm.h>

#include <cmath>
#include <numeric>

#include "kernels/apply.h"
#include "kernels/norm_relu/launch.h"
#include "kernels/norm_relu/norm_relu.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr double kGroupEpsilon = 1e-5;

// One image's tokens, and what the forward pass finds for each of its channels.
struct GroupedImage {
  static constexpr int64_t kFound = 3;

  GroupedImage(const at::Tensor& tokens, const at::Tensor& found, const at::Tensor& bias, int64_t image)
      : first(image * tokens.size(1) * tokens.size(2)),
        mean(found.data_ptr<float>() + (image * found.stride(0))),
        scale(mean + tokens.size(2)),
        inverse_deviation(scale + tokens.size(2)),
        rows{tokens.const_data_ptr<float>() + first, tokens.size(1),   tokens.size(2), mean, scale,
             bias.const_data_ptr<float>(),           Activation::kRelu} {}

  [[nodiscard]] std::vector<double> sums() const {
    std::vector<double> both(2 * rows.channels);
    add_sums_cpu(rows, both.data());
    return both;
  }

  int64_t first;
  float *mean, *scale, *inverse_deviation;
  norm_relu_kernel::Rows rows;
};

void find_statistics(const GroupedImage& image, const float* weight, int64_t size) {
  const int64_t channels = image.rows.channels;
  // Sums about one of the group's values lose no digits to a large mean.
  for (int64_t c = 0; c < channels; c += size) std::fill_n(image.mean + c, size, image.rows.input[c]);
  const std::vector<double> sums = image.sums();
  for (int64_t first = 0; first < channels; first += size) {
    const auto mean_from = [&](int64_t at) {
      return std::accumulate(&sums[at], sums.data() + at + size, 0.0) / static_cast<double>(size * image.rows.count);
    };
    const double offset = mean_from(first);
    const double inverse =
        1 / std::sqrt(std::max(mean_from(channels + first) - (offset * offset), 0.0) + kGroupEpsilon);
    for (int64_t c = first; c < first + size; ++c) {
      image.mean[c] += static_cast<float>(offset);
      image.inverse_deviation[c] = static_cast<float>(inverse);
      image.scale[c] = static_cast<float>(weight[c] * inverse);
    }
  }
}

// Writes the weight's gradient and then the bias's, and returns the trend that backward_cpu takes.
std::vector<float> differentiate_statistics(const GroupedImage& image, int64_t size, float* parameter_grads) {
  const int64_t channels = image.rows.channels;
  const std::vector<double> sums = image.sums();
  std::vector<float> trend(2 * channels);
  for (int64_t first = 0; first < channels; first += size) {
    const double inverse = image.inverse_deviation[first];
    double offset = 0;
    double slope = 0;
    for (int64_t c = first; c < first + size; ++c) {
      parameter_grads[c] = static_cast<float>(sums[channels + c] * inverse);
      parameter_grads[channels + c] = static_cast<float>(sums[c]);
      offset += image.scale[c] * sums[c];
      slope += image.scale[c] * sums[channels + c] * inverse * inverse;
    }
    const auto count = static_cast<double>(size * image.rows.count);
    std::fill_n(&trend[first], size, static_cast<float>(offset / count));
    std::fill_n(&trend[channels + first], size, static_cast<float>(slope / count));
  }
  return trend;
}

struct GroupNormRelu : torch::autograd::Function<GroupNormRelu> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& tokens, const at::Tensor& weight,
                            const at::Tensor& bias, int64_t group_size) {
    const at::Tensor found = tokens.new_empty({tokens.size(0), GroupedImage::kFound, tokens.size(2)});
    at::Tensor result = at::empty_like(tokens);
    at::parallel_for(0, tokens.size(0), 1, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        const GroupedImage image(tokens, found, bias, i);
        find_statistics(image, weight.const_data_ptr<float>(), group_size);
        forward_cpu(image.rows, result.data_ptr<float>() + image.first);
      }
    });
    context->save_for_backward({tokens, found, bias});
    context->saved_data["group_size"] = group_size;
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("group_norm_relu");
    const variable_list saved = context->get_saved_variables();
    const int64_t group_size = context->saved_data["group_size"].toInt();
    const at::Tensor grad = grads[0].contiguous();
    const at::Tensor tokens_grad = at::empty_like(grad);
    const at::Tensor parameter_grads = grad.new_empty({grad.size(0), 2, grad.size(2)});
    at::parallel_for(0, grad.size(0), 1, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        GroupedImage image(saved[0], saved[1], saved[2], i);
        image.rows.grad = grad.const_data_ptr<float>() + image.first;
        image.rows.grad_stride = image.rows.channels;
        const std::vector<float> trend = differentiate_statistics(
            image, group_size, parameter_grads.data_ptr<float>() + (i * parameter_grads.stride(0)));
        backward_cpu(image.rows, {trend.data(), tokens_grad.data_ptr<float>() + image.first});
      }
    });
    const at::Tensor total = parameter_grads.sum(0);
    return {tokens_grad, total[0], total[1], {}};
  }
};

}  // namespace

at::Tensor group_norm_relu(const at::Tensor& tokens, const at::Tensor& weight, const at::Tensor& bias, int64_t groups) {
  const bool suits = tokens.dim() == 3 && groups > 0 && tokens.size(2) % groups == 0 &&
                     weight.numel() == tokens.size(2) && bias.numel() == tokens.size(2);
  if (suits && runs_on_cpu(Kernel::kNormRelu, tokens)) {
    return apply_function<GroupNormRelu>(tokens.contiguous(), weight.contiguous(), bias.contiguous(),
                                         tokens.size(2) / groups);
  }
  // Seen as a channels-last image, the tokens need no transpose.
  return at::group_norm(tokens.unsqueeze(1).permute({0, 3, 1, 2}), groups, weight, bias, kGroupEpsilon)
      .permute({0, 2, 3, 1})
      .squeeze(1)
      .relu();
}

}  // namespace detr
