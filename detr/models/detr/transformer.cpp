#include "detr/models/detr/transformer.h"

#include <cmath>

#include "detr/models/layers/cast_together.h"
#include "kernels/attention/attention.h"
#include "kernels/fused_mlp/fused_mlp.h"
#include "kernels/residual/residual.h"

namespace detr {

// One forward pass. The residual stream stays float32.
class Transformer::Pass {
 public:
  Pass(const Transformer& model, const Input& input)
      : options_(model.options_),
        type_(input.tokens.scalar_type()),
        training_(input.training),
        weights_(type_ == at::kFloat ? model.products_ : CastTogether::apply(at::TensorList(model.products_), type_)) {}

  [[nodiscard]] at::Tensor normalise(const at::Tensor& x, const Norm& norm) const {
    return at::layer_norm(x, {options_.width}, norm.weight, norm.bias);
  }

  [[nodiscard]] at::Tensor attend_to_self(const at::Tensor& stream, const Attention& layer, const at::Tensor& positions,
                                          const at::Tensor& mask) const {
    const at::Tensor x = enter(stream, layer.norm);
    const int64_t width = options_.width;
    const auto weights = weights_[layer.in].split_with_sizes({2 * width, width});
    const auto biases = weights_[layer.in + 1].split_with_sizes({2 * width, width});
    const auto query_and_key = fused_linear(x + positions, weights[0], biases[0]).chunk(2, -1);
    const at::Tensor value = fused_linear(x, weights[1], biases[1]);
    return leave(stream, attend(query_and_key[0], query_and_key[1], value, mask, layer.out), layer.norm);
  }

  struct Memory {
    at::Tensor keys, values, mask;
  };

  [[nodiscard]] at::Tensor attend_to_memory(const at::Tensor& stream, const Attention& layer,
                                            const at::Tensor& positions, const Memory& memory) const {
    const auto weights = weights_[layer.in].chunk(3);
    const auto biases = weights_[layer.in + 1].chunk(3);
    const at::Tensor query = fused_linear(enter(stream, layer.norm) + positions, weights[0], biases[0]);
    const at::Tensor key = fused_linear(memory.keys, weights[1], biases[1]);
    const at::Tensor value = fused_linear(memory.values, weights[2], biases[2]);
    return leave(stream, attend(query, key, value, memory.mask, layer.out), layer.norm);
  }

  [[nodiscard]] at::Tensor feed_forward(const at::Tensor& stream, const Layer& layer) const {
    const std::vector<MlpLayer> mlp = {{weights_[layer.widen], weights_[layer.widen + 1]},
                                       {weights_[layer.narrow], weights_[layer.narrow + 1]}};
    return leave(stream, fused_mlp(enter(stream, layer.norm), mlp, {dropped(options_.activation_dropout)}), layer.norm);
  }

  // LayerDrop (Fan et al., 2020). The layer is computed either way, so that the step can be a CUDA graph.
  [[nodiscard]] at::Tensor unless_skipped(const at::Tensor& after, const at::Tensor& before, double share) const {
    return dropped(share) > 0 ? at::where(at::rand({}, before.options()).lt(share), before, after) : after;
  }

 private:
  [[nodiscard]] double dropped(double share) const { return training_ ? share : 0; }

  [[nodiscard]] at::Tensor enter(const at::Tensor& stream, const Norm& norm) const {
    return (options_.norm_first ? normalise(stream, norm) : stream).to(type_);
  }

  [[nodiscard]] at::Tensor leave(const at::Tensor& stream, const at::Tensor& change, const Norm& norm) const {
    const at::Tensor sum = add_dropped(stream, change, dropped(options_.dropout));
    return options_.norm_first ? sum : normalise(sum, norm);
  }

  [[nodiscard]] at::Tensor attend(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                                  const at::Tensor& mask, Linear out) const {
    return fused_linear(attention(query, key, value, {options_.heads, dropped(options_.attention_dropout), mask}),
                        weights_[out], weights_[out + 1]);
  }

  DetrOptions options_;
  at::ScalarType type_;
  bool training_;
  std::vector<at::Tensor> weights_;
};

Transformer::Transformer(Scope scope, DetrOptions options) : options_(std::move(options)) {
  for (int i = 0; i < options_.encoder_layers; ++i)
    encoder_.push_back(make_layer(scope / "encoder" / "layers" / i, false));
  if (options_.norm_first) encoder_norm_ = make_norm(scope / "encoder" / "norm");
  for (int i = 0; i < options_.decoder_layers; ++i)
    decoder_.push_back(make_layer(scope / "decoder" / "layers" / i, true));
  decoder_norm_ = make_norm(scope / "decoder" / "norm");
}

Transformer::Linear Transformer::add_linear(Scope scope, const std::string& prefix, int64_t in, int64_t out,
                                            bool zero_bias) {
  const double xavier = std::sqrt(6 / static_cast<double>(in + out));
  const double bias = zero_bias ? 0 : 1 / std::sqrt(in);
  products_.push_back(scope.parameter(prefix + "weight", at::empty({out, in}).uniform_(-xavier, xavier)));
  products_.push_back(scope.parameter(prefix + "bias", at::empty({out}).uniform_(-bias, bias)));
  return products_.size() - 2;
}

Transformer::Norm Transformer::make_norm(Scope scope) const {
  return {scope.parameter("weight", at::ones({options_.width})), scope.parameter("bias", at::zeros({options_.width}))};
}

Transformer::Attention Transformer::make_attention(Scope scope, Scope norm) {
  const int64_t width = options_.width;
  return {add_linear(scope, "in_proj_", width, 3 * width, true), add_linear(scope / "out_proj", "", width, width, true),
          make_norm(norm)};
}

Transformer::Layer Transformer::make_layer(Scope scope, bool decodes) {
  return {.self = make_attention(scope / "self_attn", scope / "norm1"),
          .cross = decodes ? make_attention(scope / "multihead_attn", scope / "norm2") : Attention(),
          .widen = add_linear(scope / "linear1", "", options_.width, options_.feed_forward, false),
          .narrow = add_linear(scope / "linear2", "", options_.feed_forward, options_.width, false),
          .norm = make_norm(scope / (decodes ? "norm3" : "norm2"))};
}

at::Tensor Transformer::forward(const Input& input) const {
  const Pass pass(*this, input);
  const at::ScalarType type = input.tokens.scalar_type();
  const at::Tensor positions = input.positions.to(type);
  at::Tensor mask;
  if (input.padding.defined()) {
    mask = at::zeros_like(input.padding, type).masked_fill_(input.padding, -INFINITY).unsqueeze(1).unsqueeze(1);
  }
  at::Tensor stream = input.tokens.to(at::kFloat);
  for (const Layer& layer : encoder_) {
    stream = pass.unless_skipped(pass.feed_forward(pass.attend_to_self(stream, layer.self, positions, mask), layer),
                                 stream, options_.encoder_layerdrop);
  }
  const at::Tensor encoded = (options_.norm_first ? pass.normalise(stream, encoder_norm_) : stream).to(type);
  const Pass::Memory memory{encoded + positions, encoded, mask};

  const at::Tensor queries = input.queries.to(type).expand({encoded.size(0), -1, -1}).contiguous();
  stream = at::zeros_like(queries, at::kFloat);
  std::vector<at::Tensor> decoded;
  for (const Layer& layer : decoder_) {
    const at::Tensor attended =
        pass.attend_to_memory(pass.attend_to_self(stream, layer.self, queries, {}), layer.cross, queries, memory);
    stream = pass.unless_skipped(pass.feed_forward(attended, layer), stream, options_.decoder_layerdrop);
    if (input.auxiliary || &layer == &decoder_.back()) decoded.push_back(stream);
  }
  return pass.normalise(at::stack(decoded), decoder_norm_);
}

}  // namespace detr
