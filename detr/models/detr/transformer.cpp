#include "detr/models/detr/transformer.h"

#include <cmath>

#include "detr/models/layers/autocast.h"
#include "detr/models/layers/cast_together.h"

namespace detr {

Transformer::Transformer(Scope scope, const DetrOptions& options) : scope_(scope) {
  const int64_t width = options.width;
  const auto attention = [&](Scope own, Scope norm) -> AttentionBlock {
    return {{{Dense(own, {3 * width, width}, xavier_bound(width, 3 * width), 0, "in_proj_")},
             Dense(own / "out_proj", {width, width}, xavier_bound(width, width), 0),
             options.heads},
            {norm, width, {options.dropout, options.attention_dropout}, options.norm_first}};
  };
  const auto linear = [](Scope own, int64_t in, int64_t out) {
    return Dense(own, {out, in}, xavier_bound(in, out), 1 / std::sqrt(in));
  };
  const auto layer = [&](Scope own, bool decodes) -> Layer {
    std::vector attentions = {attention(own / "self_attn", own / "norm1")};
    if (decodes) attentions.push_back(attention(own / "multihead_attn", own / "norm2"));
    return {attentions,
            {Perceptron({linear(own / "linear1", width, options.feed_forward),
                         linear(own / "linear2", options.feed_forward, width)}),
             {own / (decodes ? "norm3" : "norm2"),
              width,
              {options.dropout, options.activation_dropout},
              options.norm_first}},
            decodes ? options.decoder_layerdrop : options.encoder_layerdrop};
  };
  for (int i = 0; i < options.encoder_layers; ++i) encoder_.push_back(layer(scope / "encoder" / "layers" / i, false));
  if (options.norm_first) last_norms_.emplace_back(scope / "encoder" / "norm", width);
  for (int i = 0; i < options.decoder_layers; ++i) decoder_.push_back(layer(scope / "decoder" / "layers" / i, true));
  last_norms_.emplace_back(scope / "decoder" / "norm", width);
}

Transformer Transformer::cast_to(at::ScalarType type) const {
  Transformer copy = *this;
  std::vector<at::Tensor*> places;
  const auto add = [&](Dense& first, Dense& second) {
    places.insert(places.end(), {&first.weight, &first.bias, &second.weight, &second.bias});
  };
  for (std::vector<Layer>* layers : {&copy.encoder_, &copy.decoder_}) {
    for (Layer& layer : *layers) {
      for (AttentionBlock& block : layer.attentions) add(block.attention.in[0], block.attention.out);
      add(layer.feed_forward.perceptron.layers[0], layer.feed_forward.perceptron.layers[1]);
    }
  }
  std::vector<at::Tensor> tensors(places.size());
  std::ranges::transform(places, tensors.begin(), [](const at::Tensor* place) { return *place; });
  tensors = CastTogether::apply(at::TensorList(tensors), type);
  for (size_t i = 0; i < places.size(); ++i) *places[i] = tensors[i];
  return copy;
}

at::Tensor Transformer::through(const Layer& layer, const at::Tensor& stream, const at::Tensor& positions,
                                const Attended& own, const Attended& memory) const {
  at::Tensor x = layer.attentions[0](stream, positions, own);
  x = layer.feed_forward(memory.keys.defined() ? layer.attentions[1](x, positions, memory) : x);
  // LayerDrop (Fan et al., 2020). The layer is computed either way, so that the step can be a CUDA graph.
  const double share = scope_.in_training(layer.layerdrop);
  return share > 0 ? at::where(at::rand({}, x.options()).lt(share), stream, x) : x;
}

at::Tensor Transformer::forward(const Input& input) const {
  const at::ScalarType type = input.tokens.scalar_type();
  const Autocast cast(input.tokens.device(), type);
  return type == at::kFloat ? run(input) : cast_to(type).run(input);
}

at::Tensor Transformer::run(const Input& input) const {
  const at::ScalarType type = input.tokens.scalar_type();
  const at::Tensor positions = input.positions.to(type);
  at::Tensor mask;
  if (input.padding.defined()) {
    mask = at::zeros_like(input.padding, type).masked_fill_(input.padding, -INFINITY).unsqueeze(1).unsqueeze(1);
  }
  at::Tensor stream = input.tokens.to(at::kFloat);
  for (const Layer& layer : encoder_) stream = through(layer, stream, positions, {.mask = mask}, {});
  const at::Tensor encoded = (last_norms_.size() > 1 ? last_norms_[0](stream) : stream).to(type);
  const Attended memory{encoded + positions, encoded, mask};

  const at::Tensor queries = input.queries.to(type).expand({encoded.size(0), -1, -1}).contiguous();
  stream = at::zeros_like(queries, at::kFloat);
  std::vector<at::Tensor> decoded;
  for (const Layer& layer : decoder_) {
    stream = through(layer, stream, queries, {}, memory);
    if (input.auxiliary || &layer == &decoder_.back()) decoded.push_back(stream);
  }
  return last_norms_.back()(at::stack(decoded));
}

}  // namespace detr
