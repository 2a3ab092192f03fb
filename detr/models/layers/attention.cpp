#include "detr/models/layers/attention.h"

#include "detr/models/layers/autocast.h"
#include "kernels/residual/residual.h"

namespace detr {
namespace {

// Neighbours among the inputs that are one tensor share a product.
std::vector<at::Tensor> through_joined(const Dense& joined, const std::array<at::Tensor, 3>& inputs) {
  if (inputs[0].is_same(inputs[1]) && inputs[1].is_same(inputs[2])) return joined(inputs[0]).chunk(3, -1);
  const int64_t width = joined.weight.size(1);
  const bool shares = inputs[0].is_same(inputs[1]);
  const at::DimVector rows = shares ? at::DimVector{2 * width, width} : at::DimVector{width, width, width};
  const auto weights = joined.weight.split_with_sizes(rows);
  const auto biases = joined.bias.split_with_sizes(rows);
  const auto part = [&](size_t i, const at::Tensor& input) { return Dense(weights[i], biases[i])(input); };
  if (!shares) return {part(0, inputs[0]), part(1, inputs[1]), part(2, inputs[2])};
  const std::vector<at::Tensor> both = part(0, inputs[0]).chunk(2, -1);
  return {both[0], both[1], part(1, inputs[2])};
}

}  // namespace

at::Tensor Attention::operator()(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values,
                                 AttentionOptions options) const {
  const std::vector<at::Tensor> parts = in.size() == 1 ? through_joined(in[0], {queries, keys, values})
                                                       : std::vector{in[0](queries), in[1](keys), in[2](values)};
  options.heads = heads;
  return out(attention(parts[0], parts[1], parts[2], options));
}

at::Tensor Residual::enter(const at::Tensor& stream) const {
  return (norm_first ? norm(stream) : stream).to(Autocast::type_for(stream));
}

at::Tensor Residual::leave(const at::Tensor& stream, const at::Tensor& change) const {
  const at::Tensor sum = add_dropped(stream, change, scope.in_training(dropout.result));
  return norm_first ? sum : norm(sum);
}

at::Tensor AttentionBlock::operator()(const at::Tensor& stream, const at::Tensor& positions,
                                      const Attended& attended) const {
  const at::Tensor x = residual.enter(stream);
  const at::Tensor placed = x + positions;
  const bool crosses = attended.keys.defined();
  return residual.leave(
      stream, attention(placed, crosses ? attended.keys : placed, crosses ? attended.values : x,
                        {.dropout = residual.inner_dropout(), .mask = attended.mask, .groups = attended.groups}));
}

}  // namespace detr
