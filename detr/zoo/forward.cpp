#include "detr/zoo/forward.h"

#include "base/messages.h"
#include "detr/loss/terms.h"
#include "detr/models/layers/autocast.h"
#include "detr/runtime/shape_text.h"

namespace detr {
namespace {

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
at::Tensor last_layers(const std::vector<Predictions>& sets,
                       const std::function<at::Tensor(const Predictions&)>& field) {
  std::vector<at::Tensor> parts;
  for (const Predictions& set : sets) {
    if (!set.auxiliary) parts.push_back(field(set)[-1]);
  }
  return at::cat(parts, 1).cpu();
}

at::Tensor field_of_set(const Predictions& set, const std::string& name) {
  const at::Tensor found = set.extras.contains(name) ? set.extras.at(name) : at::Tensor();
  const bool is_mask = name == kMaskField;
  if (found.defined() && found.numel() > 0 && found.dim() == (is_mask ? 5 : 3) &&
      found.sizes().slice(1, 2) == set.logits.sizes().slice(1, 2))
    return found.to(at::kFloat);
  throw InputError("the field \"{}\": expected the model to give an extra of that name, [L, {}, {}{}]; found {}.", name,
                   set.logits.size(1), set.logits.size(2), is_mask ? ", h, w" : "", shape_text(found));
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
    for (auto& [extra_name, extra] : set.extras) {
      if (has_a_row_a_query(extra, given.logits) && given.logits.dim() == 3) extra = extra.unsqueeze(0);
    }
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

Outputs last_outputs(const std::vector<Predictions>& sets, const std::vector<std::string>& fields) {
  Outputs outputs{last_layers(sets, &Predictions::logits), last_layers(sets, &Predictions::boxes)};
  for (const std::string& name : fields)
    outputs.extras[name] =
        last_layers(sets, [&](const Predictions& set) { return field_of_set(set, name); }).contiguous();
  return outputs;
}

Answer own_answer(const std::vector<Predictions>& sets, const ModelCard& card) {
  const auto [scores, labels, boxes] = card.model.architecture->postprocess(sets);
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
  return {sorted, labels.cpu().index_select(0, order), boxes.cpu().to(at::kFloat).index_select(0, order).contiguous()};
}

}  // namespace detr
