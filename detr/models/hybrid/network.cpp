#include "detr/models/hybrid/network.h"

#include <cfloat>
#include <cmath>

#include "base/messages.h"
#include "detr/models/hybrid/denoising.h"
#include "detr/models/layers/pixels.h"

namespace detr {
namespace {

// Nothing learns from such a logit, and nothing is matched with it.
constexpr double kIdleLogit = -1e4;

template <typename T>
std::vector<T> coarsest(const std::vector<T>& scales, size_t count) {
  if (scales.size() < count) {
    throw InputError("model.points has {} levels, and the backbone gives {} maps.\nShorten the list.", count,
                     scales.size());
  }
  return {scales.end() - static_cast<ptrdiff_t>(count), scales.end()};
}

Predictions queries_between(const Predictions& all, int64_t first, int64_t last) {
  Predictions part{all.logits.slice(2, first, last), all.boxes.slice(2, first, last)};
  for (const auto& [name, tensor] : all.extras) part.extras[name] = tensor.slice(2, first, last);
  return part;
}

// These networks take no mask, so their boxes are shares of the whole input.
Predictions without_padding(Predictions set, const Inputs& inputs) {
  if (!inputs.extents.defined()) return set;
  const auto filled = [&](int axis) { return inputs.extents.narrow(1, axis, 1) / inputs.images.size(axis + 1); };
  set.boxes = set.boxes / at::stack({filled(1), filled(0), filled(1), filled(0)}, 2);
  return set;
}

}  // namespace

Dense class_head(Scope scope, int64_t width, int64_t classes) {
  return Dense(scope, width, classes).with_xavier_weights().with_bias(-std::log(std::max<int64_t>(classes, 20)));
}

HybridNetwork::HybridNetwork(const HybridOptions& options, int64_t classes, std::shared_ptr<BackboneModule> backbone,
                             const EncoderParts& parts, bool projects_memory)
    : options_(options),
      classes_(classes),
      backbone_(register_module("backbone", std::move(backbone))),
      encoder_(Scope(*this), options, coarsest(backbone_->scale_channels(), options.decoder.points.size()), parts),
      proposal_layer_(
          Dense(Scope(*this) / "enc_output" / 0, options.decoder.width, options.decoder.width).with_xavier_weights()),
      proposal_norm_(Scope(*this) / "enc_output" / 1, options.decoder.width),
      proposal_classes_(class_head(Scope(*this) / "enc_score_head", options.decoder.width, classes)),
      proposal_boxes_(Perceptron(Scope(*this) / "enc_bbox_head",
                                 {options.decoder.width, options.decoder.width, options.decoder.width, 4})
                          .ending_in_zeros()) {
  const Scope scope(*this);
  const int64_t width = options.decoder.width;
  for (int i = 0; projects_memory && i < std::ssize(options.decoder.points); ++i) {
    memory_projections_.push_back(map_projection(scope / "decoder_input_proj" / i, options.encoder_width, width));
  }
  if (options.denoising.queries == 0) return;
  label_embeddings_ = (scope / "denoising_class_embed").parameter("weight", at::randn({classes, width}));
  no_label_embedding_ = scope.buffer("denoising_padding", at::zeros({1, width}));
}

Memory HybridNetwork::encode(const Inputs& inputs) const {
  const at::Tensor pixels = options_.normalise_pixels || inputs.images.is_floating_point()
                                ? normalised_pixels(inputs, at::kFloat)
                                : inputs.images.to(at::kFloat).div_(255).permute({0, 3, 1, 2});
  std::vector<at::Tensor> maps = encoder_(coarsest(backbone_->forward_scales(pixels), options_.decoder.points.size()));
  for (size_t i = 0; i < memory_projections_.size(); ++i) maps[i] = memory_projections_[i](maps[i]);
  return {maps, options_.decoder.points};
}

// All tokens are scored, but only the best go through the heads with gradients, which gives the same for far less.
HybridNetwork::Proposals HybridNetwork::propose(const Memory& memory) const {
  constexpr double kFinestAnchor = 0.05;
  std::vector<at::Tensor> levels;
  levels.reserve(memory.levels.size());
  for (const SampledLevel& level : memory.levels) {
    levels.push_back(anchor_boxes(level.height, level.width, std::ldexp(kFinestAnchor, static_cast<int>(levels.size())),
                                  memory.tokens.device()));
  }
  const at::Tensor anchors = at::cat(levels);
  const at::Tensor at_edge = anchors_at_edge(anchors);
  const auto described = [&](const at::Tensor& tokens) { return proposal_norm_(proposal_layer_(tokens)); };

  at::Tensor chosen;
  {
    const at::NoGradGuard no_gradients;
    const auto best_logit = [&](const at::Tensor& tokens) {
      return proposal_classes_(described(tokens)).amax(2).to(at::kFloat);
    };
    const at::Tensor scores = at::where(at_edge.squeeze(1), best_logit(at::zeros_like(memory.tokens.slice(1, 0, 1))),
                                        best_logit(memory.tokens));
    chosen = std::get<1>(scores.topk(std::min<int64_t>(options_.queries, scores.size(1)), 1));
  }
  const auto of_chosen = [&](const at::Tensor& shared) {
    return chosen_rows(shared.expand({chosen.size(0), -1, -1}), chosen);
  };
  const at::Tensor blank = of_chosen(at_edge);
  const at::Tensor tokens = described(chosen_rows(memory.tokens, chosen).masked_fill(blank, 0));
  const at::Tensor start = of_chosen(anchors).logit().masked_fill_(blank, FLT_MAX);
  return {tokens, proposal_classes_(tokens).to(at::kFloat), (proposal_boxes_(tokens).to(at::kFloat) + start).sigmoid()};
}

std::vector<Predictions> HybridNetwork::forward(const Inputs& inputs) {
  const Memory memory = encode(inputs);
  const Proposals proposals = propose(memory);
  Queries queries{proposals.tokens.detach(), proposals.boxes.detach()};
  if (inputs.targets == nullptr) return {without_padding(decode(queries, memory, /*every_layer=*/false), inputs)};

  std::optional<NoisyQueries> noisy;
  if (label_embeddings_.defined()) {
    noisy = noisy_queries(*inputs.targets, classes_, options_.denoising, inputs.fixed_shapes);
    const at::Tensor embedded =
        at::cat({label_embeddings_, no_label_embedding_}).index_select(0, noisy->labels.flatten());
    queries = {at::cat({embedded.unflatten(0, noisy->labels.sizes()), queries.tokens}, 1),
               at::cat({noisy->boxes, queries.boxes}, 1),
               at::constant_pad_nd(noisy->groups, {0, queries.tokens.size(1)})};
  }
  const Predictions decoded = decode(queries, memory, /*every_layer=*/true);
  const int64_t slots = noisy ? noisy->groups.size(0) : 0;
  Predictions matching = queries_between(decoded, slots, decoded.logits.size(2));
  matching.logits = at::cat({proposals.logits.unsqueeze(0), matching.logits});
  matching.boxes = at::cat({proposals.boxes.unsqueeze(0), matching.boxes});
  if (!noisy) return {matching};

  Predictions denoised = queries_between(decoded, 0, slots);
  denoised.logits = denoised.logits.masked_fill(~noisy->truth.at("live").unsqueeze(1), kIdleLogit);
  denoised.auxiliary = true;
  denoised.extras.merge(noisy->truth);
  return {matching, denoised};
}

}  // namespace detr
