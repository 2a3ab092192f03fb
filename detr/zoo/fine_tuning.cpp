#include "detr/zoo/fine_tuning.h"

#include <fmt/ranges.h>

#include "base/messages.h"
#include "detr/models/backbones/dinov2.h"
#include "detr/network.h"
#include "detr/zoo/recipes.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

std::string listed(std::vector<std::string> names) {
  constexpr size_t kShown = 6;
  const size_t count = names.size();
  names.resize(std::min(count, kShown));
  return fmt::format("{}{}", fmt::join(names, ", "), count > kShown ? fmt::format(" and {} more", count - kShown) : "");
}

bool has_a_row_a_class(const std::string& name, const Traits& traits) {
  return std::ranges::any_of(traits.class_layers,
                             [&](const std::string& layer) { return name.starts_with(layer + '.'); });
}

// For each row of the new class head, the old one's row or -1.
std::vector<int> match_classes(const ModelCard& from, const ModelCard& to) {
  std::vector<int> rows = match_categories(to.classes, {from.classes});
  std::vector<std::string> kept;
  std::vector<std::string> fresh;
  for (size_t i = 0; i < rows.size(); ++i) (rows[i] >= 0 ? kept : fresh).push_back(to.classes[i].name);
  if (to.model.uses_softmax()) {
    rows.push_back(from.model.uses_softmax() ? static_cast<int>(from.classes.size()) : -1);  // "no object"
  }
  if (to.model.traits.class_layers.empty()) {
    if (!std::ranges::equal(from.classes, to.classes, {}, &Category::name, &Category::name)) {
      warn("--init: the classes or their order differ, and a custom head's are not matched by name.");
    }
    return rows;
  }
  if (!kept.empty())
    note("--init: {} of its {} classes are kept by name: {}.", kept.size(), from.classes.size(), listed(kept));
  if (!fresh.empty()) note("--init: {} classes are new, and start afresh: {}.", fresh.size(), listed(fresh));
  return rows;
}

// How the rows of a stored model's tensors map to a new one's.
struct RowMapping {
  const Traits& traits;
  std::vector<int> classes;
  int64_t stored_logits;
};

bool copy_what_fits(const std::string& name, const at::Tensor& from, const at::Tensor& to, const RowMapping& rows) {
  const bool same_rows = from.dim() > 0 && to.dim() > 0 && from.sizes().slice(1) == to.sizes().slice(1);
  if (same_rows && has_a_row_a_class(name, rows.traits)) {
    if (from.size(0) != rows.stored_logits || to.size(0) != std::ssize(rows.classes)) {
      throw InputError("--init: Traits::class_layers names {}; expected it to have {} rows, one a logit, and found {}.",
                       name, rows.classes.size(), to.size(0));
    }
    for (int64_t row = 0; row < to.size(0); ++row) {
      if (rows.classes[row] >= 0) to[row].copy_(from[rows.classes[row]]);
    }
  } else if (from.sizes() == to.sizes()) {
    to.copy_(from);
  } else if (same_rows && name == rows.traits.query_embedding) {
    const int64_t kept = std::min(from.size(0), to.size(0));
    to.narrow(0, 0, kept).copy_(from.narrow(0, 0, kept));
    note("--init: {} of its {} queries are kept, and {} start at random.", kept, from.size(0), to.size(0) - kept);
  } else {
    return false;
  }
  return true;
}

void require_same_kind(const fs::path& file, const ModelOptions& from, const ModelOptions& to) try {
  if (from.architecture != to.architecture) {
    throw InputError("this model's architecture is {}, and that of --config is {}.\nUse --config {}.",
                     from.architecture->name, to.architecture->name, recipes_for(*from.architecture));
  }
  if (to.architecture->check_init) to.architecture->check_init(from.settings, to.settings);
} catch (const Error& error) {
  throw InputError("--init {}: {}", file.string(), error.what());
}

void take_backbone(const Checkpoint& stored, const Model& model) {
  const Architecture& architecture = *model.card().model.architecture;
  const std::string& prefix = architecture.backbone_prefix;
  NamedTensors own;
  for (const auto& [name, tensor] : model.network().state()) {
    if (name.starts_with(prefix)) own["backbone." + name.substr(prefix.size())] = tensor;
  }
  if (std::ranges::none_of(stored.tensors, [&](const auto& item) { return own.contains(item.first); })) {
    throw InputError(
        "--init {}: this is an ImageNet backbone, and the {} model has none like it.\nUse --config detector for a "
        "DINOv2. For a ResNet, use --config tatr-structure, or set model.backbone.",
        stored.file.string(), architecture.name);
  }
  Checkpoint fitted = stored;
  fit_published_dino(fitted.tensors, own);
  copy_all(fitted, own);
  note("--init: took the backbone. The transformer and the heads start at random.");
}

void take_model(const Checkpoint& stored, const Model& model) {
  const Model source(stored, "cpu");  // refuses one that is not whole
  require_same_kind(stored.file, source.card().model, model.card().model);
  const RowMapping rows{model.card().model.traits, match_classes(source.card(), model.card()),
                        source.card().model.logits_for(std::ssize(source.card().classes))};
  NamedTensors left = stored.tensors;
  std::vector<std::string> fresh;
  int64_t taken = 0;
  for (const auto& [name, tensor] : model.network().state()) {
    if (left.contains(name) && copy_what_fits(name, left[name], tensor.detach(), rows)) {
      left.erase(name);
      taken += tensor.numel();
    } else {
      fresh.push_back(name);
    }
  }
  if (taken < model.parameter_count() / 2) {
    throw InputError(
        "--init {}: under half of the weights fit; among those that do not are {}.\nGive --config its sizes.",
        stored.file.string(), listed(fresh));
  }
  if (!fresh.empty()) warn("--init: {} tensors do not fit, and start at random: {}.", fresh.size(), listed(fresh));
  std::vector<std::string> unused;
  for (const auto& item : left) unused.push_back(item.first);
  if (!unused.empty()) warn("--init: {} of its tensors are not used: {}.", unused.size(), listed(unused));
}

}  // namespace

bool knows_every_class(const ModelCard& card, const std::vector<Category>& classes) {
  return std::ranges::count(match_categories(classes, {card.classes}), -1) == 0;
}

void start_from(const Checkpoint& stored, const Model& model) {
  (stored.card ? take_model : take_backbone)(stored, model);
  model.network().fold_constants();
}

}  // namespace detr
