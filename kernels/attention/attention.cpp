#include "kernels/attention/attention.h"

#include <ATen/ops/scaled_dot_product_attention.h>

#include "kernels/apply.h"
#include "kernels/attention/launch.h"
#include "kernels/heads.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

enum Saved : uint8_t { kQuery, kKey, kValue, kResult, kMask, kLogSums, kSeed, kGroups };

at::Tensor with_whole_rows(const at::Tensor& tensor) { return tensor.stride(2) == 1 ? tensor : tensor.contiguous(); }

attention_kernel::Matrix matrix_of(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), tensor.stride(0), tensor.stride(1)};
}

attention_kernel::Attention arguments_of(const variable_list& saved, double dropout) {
  const int64_t heads = saved[kLogSums].size(1);
  attention_kernel::Attention arguments{heads,
                                        saved[kQuery].size(2) / heads,
                                        saved[kQuery].size(1),
                                        saved[kKey].size(1),
                                        matrix_of(saved[kQuery]),
                                        matrix_of(saved[kKey]),
                                        matrix_of(saved[kValue]),
                                        matrix_of(saved[kResult]),
                                        saved[kMask].defined() ? saved[kMask].const_data_ptr<float>() : nullptr,
                                        saved[kLogSums].data_ptr<float>(),
                                        HashedDropout::of_share(dropout)};
  if (saved[kSeed].defined()) arguments.dropout.seed = saved[kSeed].const_data_ptr<int64_t>();
  if (saved[kGroups].defined()) arguments.groups = saved[kGroups].const_data_ptr<float>();
  return arguments;
}

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& query, const at::Tensor& key,
                            const at::Tensor& value, const AttentionOptions& options) {
    const variable_list saved = {with_whole_rows(query),
                                 with_whole_rows(key),
                                 with_whole_rows(value),
                                 query.new_empty(query.sizes()),
                                 options.mask.defined() ? options.mask.contiguous() : at::Tensor(),
                                 query.new_empty({query.size(0), options.heads, query.size(1)}),
                                 options.dropout > 0 ? query.new_empty({1}, at::kLong).random_() : at::Tensor(),
                                 options.groups.defined() ? options.groups.contiguous() : at::Tensor()};
    for_each_head(attention_kernel::forward_cpu, arguments_of(saved, options.dropout), query.size(0));
    context->save_for_backward(saved);
    context->saved_data["dropout"] = options.dropout;
    return saved[kResult];
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("attention");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor result_grad = with_whole_rows(grads[0]);
    const auto like = [&](Saved which) { return result_grad.new_empty(saved[which].sizes()); };
    variable_list found = {like(kQuery), like(kKey), like(kValue), {}};
    attention_kernel::Attention arguments = arguments_of(saved, context->saved_data["dropout"].toDouble());
    arguments.result_grad = matrix_of(result_grad);
    arguments.query_grad = matrix_of(found[kQuery]);
    arguments.key_grad = matrix_of(found[kKey]);
    arguments.value_grad = matrix_of(found[kValue]);
    for_each_head(attention_kernel::backward_cpu, arguments, result_grad.size(0));
    return found;
  }
};

}  // namespace

at::Tensor attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                     const AttentionOptions& options) {
  TORCH_CHECK_VALUE(query.dim() == 3 && key.dim() == 3 && key.sizes() == value.sizes() &&
                        key.size(0) == query.size(0) && key.size(2) == query.size(2) && options.heads > 0 &&
                        query.size(2) % options.heads == 0,
                    "attention: expected [B, rows, ", options.heads, " * width] throughout, found ", query.sizes(),
                    ", ", key.sizes(), " and ", value.sizes());
  TORCH_CHECK_VALUE(!options.mask.defined() || options.mask.numel() == key.size(0) * key.size(1),
                    "attention: expected a mask [B, 1, 1, keys], found ", options.mask.sizes());
  TORCH_CHECK_VALUE(
      !options.groups.defined() || (options.groups.sizes().equals({key.size(1)}) && key.size(1) == query.size(1)),
      "attention: expected a group for each row, found ", options.groups.sizes());
  if (!runs_on_cpu(Kernel::kAttention, query)) return attention_reference(query, key, value, options);
  return apply_function<AttentionFunction>(query, key, value, options);
}

at::Tensor attention_reference(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                               const AttentionOptions& options) {
  const auto by_head = [&](const at::Tensor& x) { return x.unflatten(-1, {options.heads, -1}).transpose(1, 2); };
  std::optional<at::Tensor> mask = options.mask.defined() ? std::optional(options.mask) : std::nullopt;
  if (const at::Tensor& groups = options.groups; groups.defined()) {
    const at::Tensor hidden = groups.ne(groups.unsqueeze(1)).logical_and(groups.ne(0));
    mask = mask.value_or(query.new_zeros({})).masked_fill(hidden, -INFINITY);
  }
  return at::scaled_dot_product_attention(by_head(query), by_head(key), by_head(value), mask, options.dropout)
      .transpose(1, 2)
      .flatten(2);
}

}  // namespace detr
