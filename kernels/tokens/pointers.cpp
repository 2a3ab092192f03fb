#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "kernels/apply.h"
#include "kernels/tokens/launch.h"
#include "kernels/tokens/tokens.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// One of a row's three tokens: where it lies in the logits and in the positions, and its weight.
struct NearToken {
  int64_t logit, position;
  float weight;
};

// Calls visit(row, its tokens, the mean of their positions).
template <typename Visit>
void for_each_pointer(const variable_list& tensors, const Visit& visit) {
  const auto* logits = tensors[0].const_data_ptr<float>();
  const auto* best = tensors[1].const_data_ptr<int64_t>();
  const auto* positions = tensors[2].const_data_ptr<float>();
  const int64_t queries = tensors[0].size(2);
  const int64_t count = tensors[0].size(3);
  for (int64_t row = 0, rows = tensors[1].numel(); row < rows; ++row) {
    std::array<NearToken, 3> near{};
    float top = -INFINITY;
    for (int64_t token = best[row] - 1; NearToken& one : near) {
      const int64_t index = std::clamp<int64_t>(token++, 0, count - 1);
      one = {(row * count) + index, (row / queries * count) + index};
      top = std::max(top, logits[one.logit]);
    }
    float total = 0;
    for (NearToken& one : near) total += one.weight = std::exp(logits[one.logit] - top);
    float mean = 0;
    for (NearToken& one : near) mean += (one.weight /= total) * positions[one.position];
    visit(row, near, mean);
  }
}

struct NearBestFunction : torch::autograd::Function<NearBestFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& logits, const at::Tensor& best,
                            const at::Tensor& positions) {
    at::Tensor result = logits.new_empty(logits.sizes().slice(0, 3));
    for_each_pointer({logits, best, positions},
                     [means = result.data_ptr<float>()](int64_t row, const auto&, float mean) { means[row] = mean; });
    context->save_for_backward({logits, best, positions});
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("mean_near_best");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor result_grad = grads[0].contiguous();
    variable_list found = {at::zeros_like(saved[0]), {}, at::zeros_like(saved[2])};
    const auto* grad = result_grad.const_data_ptr<float>();
    const auto* positions = saved[2].const_data_ptr<float>();
    auto* logits_grad = found[0].data_ptr<float>();
    auto* positions_grad = found[2].data_ptr<float>();
    for_each_pointer(saved, [&](int64_t row, const auto& near, float mean) {
      for (const auto& [logit, position, weight] : near) {
        logits_grad[logit] += grad[row] * weight * (positions[position] - mean);
        positions_grad[position] += grad[row] * weight;
      }
    });
    return found;
  }
};

}  // namespace

at::Tensor favour_nearby(const at::Tensor& logits, const at::Tensor& expected, const at::Tensor& reach) {
  // What is taken off is constant, so the gradient does not see it.
  const at::Tensor values = logits.detach();
  const int64_t count = values.size(-1);
  if (!values.is_contiguous() || !runs_on_cpu(Kernel::kTokens, values)) {
    const double half = 0.5 / static_cast<double>(count);
    values.sub_((at::linspace(half, 1 - half, count, values.options()) - expected).abs_().div_(reach));
    return values.argmax(-1, /*keepdim=*/true);
  }
  at::Tensor best = at::empty_like(values.narrow(-1, 0, 1), at::kLong, at::MemoryFormat::Contiguous);
  const at::Tensor centres = expected.expand_as(best).contiguous();
  const at::Tensor reaches = reach.expand_as(best).contiguous();
  tokens_kernel::favour_nearby_cpu({best.numel(), count, values.data_ptr<float>(), centres.const_data_ptr<float>(),
                                    reaches.const_data_ptr<float>(), best.data_ptr<int64_t>()});
  return best;
}

at::Tensor mean_near_best(const at::Tensor& logits, const at::Tensor& best, const at::Tensor& positions) {
  TORCH_CHECK_VALUE(logits.dim() == 4 && best.sizes().equals({logits.size(0), logits.size(1), logits.size(2), 1}) &&
                        positions.sizes().equals({logits.size(0), logits.size(1), logits.size(3)}),
                    "mean_near_best: expected [B, E, Q, N], [B, E, Q, 1] and [B, E, N], found ", logits.sizes(), ", ",
                    best.sizes(), " and ", positions.sizes());
  if (runs_on_cpu(Kernel::kTokens, logits))
    return apply_function<NearBestFunction>(logits.contiguous(), best.contiguous(), positions.contiguous());
  const at::Tensor near = (best + at::arange(-1, 2, best.options())).clamp_(0, logits.size(3) - 1);
  return (logits.gather(-1, near).softmax(-1) * positions.gather(-1, near.flatten(2)).view_as(near)).sum(-1);
}

}  // namespace detr
