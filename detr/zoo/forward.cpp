#include "detr/zoo/forward.h"

#include "base/messages.h"
#include "detr/models/layers/autocast.h"
#include "detr/runtime/shape_text.h"

namespace detr {
namespace {

// Without softmax, the best pairs of query and class are kept: as many as there are queries, and at least this many.
constexpr int64_t kFewestDetections = 200;

at::Tensor with_layers(const at::Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  return (tensor.dim() == 3 ? tensor.unsqueeze(0) : tensor).to(at::kFloat);
}

bool has_shape(const Predictions& set, int64_t images, int64_t logits) {
  if (!set.logits.defined() || !set.boxes.defined() || set.logits.dim() != 4 || set.logits.numel() == 0) return false;
  const int64_t layers = set.logits.size(0);
  const int64_t queries = set.logits.size(2);
  return set.logits.sizes().equals({layers, images, queries, logits}) &&
         set.boxes.sizes().equals({layers, images, queries, 4});
}

// [B, Q, ...] on the host.
at::Tensor last_layers(const std::vector<Predictions>& sets, at::Tensor Predictions::* field) {
  std::vector<at::Tensor> parts;
  for (const Predictions& set : sets) {
    if (!set.auxiliary) parts.push_back((set.*field)[-1]);
  }
  return at::cat(parts, 1).cpu();
}

// Scores, best first, and for each the index of its query and class in `logits` [Q, C].
std::tuple<at::Tensor, at::Tensor> best_pairs(const at::Tensor& logits) {
  return logits.sigmoid().nan_to_num_(0).flatten().topk(
      std::min(logits.numel(), std::max(logits.size(0), kFewestDetections)));
}

// As DETR does: the best class of each query, other than "no object".
std::tuple<at::Tensor, at::Tensor> best_of_each_query(const at::Tensor& logits) {
  const auto [scores, classes] = logits.softmax(-1).nan_to_num_(0).slice(1, 0, -1).max(1);
  const auto [sorted, queries] = scores.sort(/*stable=*/true, 0, /*descending=*/true);
  return {sorted, classes.gather(0, queries).add(queries, logits.size(1))};
}

Answer checked_answer(const Answer& answer, const ModelCard& card) {
  const auto& [scores, labels, boxes] = answer;
  const bool whole = scores.defined() && labels.defined() && boxes.defined() && scores.dim() == 1 &&
                     labels.sizes() == scores.sizes() && boxes.sizes().equals({scores.size(0), 4});
  if (!whole || labels.scalar_type() != at::kLong ||
      (labels.lt(0) | labels.ge(std::ssize(card.classes))).any().item<bool>()) {
    throw InputError(
        "postprocess of \"{}\": expected scores [N], int64 labels [N] from 0 to {}, and boxes [N, 4]; found {}, {} and "
        "{}.",
        card.model.architecture->name, card.classes.size() - 1, shape_text(scores), shape_text(labels),
        shape_text(boxes));
  }
  const auto [sorted, order] = scores.cpu().to(at::kDouble).nan_to_num(0).sort(/*stable=*/true, 0, /*descending=*/true);
  return {sorted, labels.cpu().index_select(0, order), boxes.cpu().to(at::kDouble).index_select(0, order)};
}

// For a model that expects one size. A training batch comes with its own padding.
Inputs with_padding(Inputs inputs, const ModelCard& card) {
  const auto* resizing = std::get_if<Resizing>(&card.preprocessing);
  if (resizing == nullptr || !resizing->pads() || inputs.extents.defined()) return inputs;
  const int64_t height = inputs.images.size(1);
  const int64_t width = inputs.images.size(2);
  const auto lacking = [](int64_t wanted, int64_t side) { return std::max<int64_t>(wanted - side, 0); };
  inputs.extents = at::tensor({height, width}).to(inputs.images.device()).expand({inputs.images.size(0), 2});
  inputs.images = at::constant_pad_nd(inputs.images,
                                      {0, 0, 0, lacking(resizing->width, width), 0, lacking(resizing->height, height)});
  return inputs;
}

}  // namespace

std::vector<Predictions> run_network(Network& network, const ModelCard& card, const Inputs& inputs) {
  std::vector<Predictions> sets;
  {
    const Autocast cast(inputs.images.device(), card.model.traits.casts_itself ? at::kFloat : inputs.precision);
    sets = network.forward(with_padding(inputs, card));
  }
  const std::string& name = card.model.architecture->name;
  const int64_t images = inputs.images.size(0);
  const int64_t logits = card.model.logits_for(std::ssize(card.classes));
  for (Predictions& set : sets) {
    const Outputs given{set.logits, set.boxes};
    set.logits = with_layers(given.logits);
    set.boxes = with_layers(given.boxes);
    if (set.auxiliary || has_shape(set, images, logits)) continue;
    throw InputError(
        "the model \"{}\": expected logits [{}, Q, {}] and boxes [{}, Q, 4], with or without layers in front; found {} "
        "and {}.",
        name, images, logits, images, shape_text(given.logits), shape_text(given.boxes));
  }
  if (std::ranges::all_of(sets, &Predictions::auxiliary)) {
    throw InputError("the model \"{}\": expected a set of predictions that is not auxiliary, found none.", name);
  }
  return sets;
}

Outputs last_outputs(const std::vector<Predictions>& sets) {
  return {last_layers(sets, &Predictions::logits), last_layers(sets, &Predictions::boxes)};
}

std::vector<Answer> answers_of(const std::vector<Predictions>& sets, const ModelCard& card) {
  if (const auto& own = card.model.architecture->postprocess) return {checked_answer(own(sets), card)};
  const Outputs outputs = last_outputs(sets);
  const at::Tensor logits = outputs.logits.to(at::kDouble);
  const at::Tensor boxes = outputs.boxes.to(at::kDouble);
  std::vector<Answer> answers;
  for (int64_t i = 0; i < logits.size(0); ++i) {
    const auto [scores, pairs] = card.model.uses_softmax() ? best_of_each_query(logits[i]) : best_pairs(logits[i]);
    answers.push_back(
        {scores, pairs.remainder(logits.size(2)), boxes[i].index_select(0, pairs.div(logits.size(2), "floor"))});
  }
  return answers;
}

}  // namespace detr
