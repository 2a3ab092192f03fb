#include "kernels/neighbour_attention/neighbour_attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

#include "kernels/apply.h"
#include "kernels/named_twin.h"
#include "kernels/neighbour_attention/launch.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Of nodes, relations, from, to and weights.
neighbour_attention_kernel::Graph graph_of(const variable_list& tensors) {
  return {tensors[4].size(1),
          tensors[4].size(0),
          tensors[2].const_data_ptr<int64_t>(),
          tensors[3].const_data_ptr<int64_t>(),
          tensors[0].const_data_ptr<float>(),
          tensors[1].const_data_ptr<float>(),
          tensors[4].data_ptr<float>()};
}

struct NeighbourAttentionFunction : torch::autograd::Function<NeighbourAttentionFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& nodes, const at::Tensor& relations,
                            const at::Tensor& from, const at::Tensor& to) {
    const int64_t width = nodes.size(1) / 3;
    at::Tensor result = nodes.new_zeros({nodes.size(0), width});
    const at::Tensor weights = nodes.new_empty({from.size(0), width / neighbour_attention_kernel::kHeadWidth});
    const variable_list saved = {nodes, relations, from, to, weights, result};
    forward_cpu(graph_of(saved), result.data_ptr<float>());
    context->save_for_backward(saved);
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("neighbour_attention");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor grad = grads[0].contiguous();
    const at::Tensor nodes_grad = at::zeros_like(saved[0]);
    const at::Tensor relations_grad = at::zeros_like(saved[1]);
    backward_cpu(graph_of(saved), saved[5].const_data_ptr<float>(), grad.const_data_ptr<float>(),
                 nodes_grad.data_ptr<float>(), relations_grad.data_ptr<float>());
    return {nodes_grad, relations_grad, {}, {}};
  }
};

at::Tensor neighbour_attention_twin(const at::Tensor& nodes, const at::Tensor& relations, const at::Tensor& from,
                                    const at::Tensor& to) {
  constexpr int64_t kWidth = neighbour_attention_kernel::kHeadWidth;
  const std::vector<at::Tensor> own = nodes.view({nodes.size(0), 3, -1, kWidth}).unbind(1);
  const std::vector<at::Tensor> added = relations.view({-1, 2, 1, kWidth}).unbind(1);
  const at::Tensor logits = (own[0].index_select(0, from) * (own[1].index_select(0, to) + added[0])).sum(-1, true) / 4;
  const at::Tensor none = logits.new_zeros({nodes.size(0), logits.size(1), 1});
  const at::Tensor most =
      none.scatter_reduce(0, from.view({-1, 1, 1}).expand_as(logits), logits.detach(), "amax", false);
  const at::Tensor powers = (logits - most.index_select(0, from)).exp();
  const at::Tensor weights = powers / none.index_add(0, from, powers).index_select(0, from);
  return at::zeros_like(own[2]).index_add(0, from, weights * (own[2].index_select(0, to) + added[1])).flatten(1);
}

}  // namespace

at::Tensor neighbour_attention(const at::Tensor& nodes, const at::Tensor& relations, const at::Tensor& from,
                               const at::Tensor& to) {
  if (runs_on_cpu(Kernel::kAttention, nodes))
    return apply_function<NeighbourAttentionFunction>(nodes.contiguous(), relations.contiguous(), from, to);
  return named_twin("detr::neighbour_attention", {nodes, relations, from, to},
                    [&] { return neighbour_attention_twin(nodes, relations, from, to); });
}

}  // namespace detr
