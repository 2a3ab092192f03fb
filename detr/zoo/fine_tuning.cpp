#include "detr/zoo/fine_tuning.h"

#include <fmt/ranges.h>

#include "base/messages.h"
#include "detr/model/network.h"
#include "detr/models/detr/tensor_names.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

std::string listed(std::vector<std::string> names) {
  constexpr size_t kShown = 6;
  const size_t count = names.size();
  names.resize(std::min(count, kShown));
  return fmt::format("{}{}", fmt::join(names, ", "), count > kShown ? fmt::format(" and {} more", count - kShown) : "");
}

bool has_a_row_a_class(const std::string& name) {
  return name.starts_with("class_embed.") || name.ends_with(".label.weight") || name.ends_with(".label.bias");
}

// For each row of the new class head, the old one's row or -1.
std::vector<int> match_classes(const ModelCard& from, const ModelCard& to) {
  std::vector<int> rows;
  std::vector<std::string> kept;
  std::vector<std::string> fresh;
  for (const Category& category : to.classes) {
    rows.push_back(find_category(from.classes, category));
    (rows.back() >= 0 ? kept : fresh).push_back(category.name);
  }
  if (uses_softmax(to.model)) rows.push_back(static_cast<int>(from.classes.size()));  // "no object"
  const bool own_head = is_detr(to.model) ? std::get<DetrOptions>(to.model).head != kDetrHead : !is_axial(to.model);
  if (own_head) {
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

bool copy_what_fits(const std::string& name, const at::Tensor& from, const at::Tensor& to,
                    const std::vector<int>& classes) {
  const bool same_rows = from.dim() > 0 && to.dim() > 0 && from.sizes().slice(1) == to.sizes().slice(1);
  if (same_rows && has_a_row_a_class(name)) {
    for (int64_t row = 0; row < to.size(0); ++row) {
      if (classes.at(row) >= 0) to[row].copy_(from[classes[row]]);
    }
  } else if (from.sizes() == to.sizes()) {
    to.copy_(from);
  } else if (same_rows && name == "query_embed.weight") {
    const int64_t kept = std::min(from.size(0), to.size(0));
    to.narrow(0, 0, kept).copy_(from.narrow(0, 0, kept));
    note("--init: {} of its {} queries are kept, and {} start at random.", kept, from.size(0), to.size(0) - kept);
  } else {
    return false;
  }
  return true;
}

// These leave the tensors' shapes as they are, and change what they mean.
void require_same_kind(const fs::path& file, const ModelOptions& from, const ModelOptions& to) {
  if (architecture_of(from) != architecture_of(to)) {
    const std::string recipe = is_axial(from) ? "table" : architecture_of(from);
    throw InputError("--init {}: this model's architecture is {}, and that of --config is {}.\nUse --config {}.",
                     file.string(), architecture_of(from), architecture_of(to),
                     is_detr(from) ? "tatr-structure, tatr-detection or detr-r50" : recipe);
  }
  if (!is_detr(to)) return;
  const auto& old = std::get<DetrOptions>(from);
  const auto& wanted = std::get<DetrOptions>(to);
  if (old.backbone == wanted.backbone && old.norm_first == wanted.norm_first && old.heads == wanted.heads &&
      old.width == wanted.width) {
    if (old.dilation != wanted.dilation) warn("--init: it was trained with model.dilation={}.", old.dilation);
    return;
  }
  throw InputError(
      "--init {}: its architecture is not that of --config.\nChoose its own recipe, or add --set model.backbone={} "
      "--set model.norm_first={} --set model.width={} --set model.heads={}.",
      file.string(), old.backbone, old.norm_first, old.width, old.heads);
}

void take_backbone(const Checkpoint& stored, const Model& model) {
  if (!is_detr(model.card().model)) {
    throw InputError("--init {}: this is a ResNet, and the {} model has none.\nUse --config tatr-structure.",
                     stored.file.string(), architecture_of(model.card().model));
  }
  NamedTensors own = model.network().state();
  std::erase_if(own, [](const auto& item) { return !item.first.starts_with(kBackbonePrefix); });
  copy_all(stored, own);
  note("--init: took the backbone. The transformer and the heads start at random.");
}

void take_model(const Checkpoint& stored, const Model& model) {
  const Model source(stored, "cpu");  // refuses one that is not whole
  require_same_kind(stored.file, source.card().model, model.card().model);
  const std::vector<int> classes = match_classes(source.card(), model.card());
  NamedTensors left = stored.tensors;
  std::vector<std::string> fresh;
  int64_t taken = 0;
  for (const auto& [name, tensor] : model.network().state()) {
    if (left.contains(name) && copy_what_fits(name, left[name], tensor.detach(), classes)) {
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

void start_from(const fs::path& stored, const Model& model) {
  const Checkpoint checkpoint = read_checkpoint(stored);
  (checkpoint.card ? take_model : take_backbone)(checkpoint, model);
  model.network().fold_constants();
}

}  // namespace detr
