#include "detr/models/detr/converter.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/detr/hub_config.h"
#include "detr/models/detr/published.h"
#include "detr/models/detr/tatr_config.h"
#include "detr/models/detr/tensor_names.h"

namespace detr {
namespace {

struct RenamedWeights {
  fs::path file;
  NamedTensors tensors;
};

bool has_any(const NamedTensors& tensors, const std::string& prefix) {
  const auto first = tensors.lower_bound(prefix);
  return first != tensors.end() && first->first.starts_with(prefix);
}

bool is_backbone(const NamedTensors& tensors) {
  return !tensors.empty() &&
         std::ranges::all_of(tensors, [](const auto& item) { return item.first.starts_with(kResNetPrefix); });
}

int rows_of(const RenamedWeights& stored, const std::string& name, int64_t dimension = 0) {
  const auto found = stored.tensors.find(name);
  if (found == stored.tensors.end() || found->second.dim() != 2 || found->second.numel() == 0) {
    throw InputError(
        "{}: there is no matrix {}, so this is not a whole DETR or Table Transformer.\nCopy or download it again.",
        stored.file.string(), name);
  }
  return static_cast<int>(std::min<int64_t>(found->second.size(dimension), 1 << 30));
}

DetrOptions options_shown_by(const RenamedWeights& stored, const Settings& arguments) {
  const auto count = [&](const std::string& prefix) {
    int found = 0;
    for (int i = 0; i < 100; ++i) found = has_any(stored.tensors, fmt::format("{}{}.", prefix, i)) ? i + 1 : found;
    return found;
  };
  const int depth = count(std::string(kResNetPrefix) + "layer3.");
  std::string backbone = depth > 2 ? "resnet34" : "resnet18";
  if (has_any(stored.tensors, std::string(kResNetPrefix) + "layer1.0.bn3."))
    backbone = depth > 6 ? "resnet101" : "resnet50";
  // The published dilated files, such as detr-r50-dc5-f0fb7ef5.pth, say so only by name.
  const bool named_dilated = lower_case(stored.file.filename().string()).find("dc5") != std::string::npos;
  return {.backbone = backbone,
          .dilation = arguments.has("dilation") ? arguments.flag("dilation") : named_dilated,
          .width = rows_of(stored, "query_embed.weight", 1),
          .heads = arguments.has("heads") ? arguments.integer("heads", 1, 32) : 8,
          .encoder_layers = count("transformer.encoder.layers."),
          .decoder_layers = count("transformer.decoder.layers."),
          .feed_forward = rows_of(stored, "transformer.encoder.layers.0.linear1.weight"),
          .queries = rows_of(stored, "query_embed.weight"),
          .norm_first = has_any(stored.tensors, "transformer.encoder.norm."),
          .dropout = 0.1};
}

Json guess_card(const fs::path& file, const DetrOptions& options, int64_t classes) {
  const bool version_1_1 = file.filename().string().find("v1.1") != std::string::npos;
  if (const std::optional<Published> published = published_like(options, classes, version_1_1)) {
    note("Taking {} as {}{}, with its class names; images get {}.", file.string(), published->title,
         options.dilation ? ", dilated" : "", describe(published->resizing));
    return detr_card(options, published->resizing, published->classes);
  }
  note("{} names no classes, so its {} are called by number; images get {}.", file.string(), classes,
       describe(usual_resizing(options)));
  std::vector<std::string> names;
  while (std::ssize(names) < classes) names.push_back(std::to_string(names.size()));
  return detr_card(options, usual_resizing(options), names);
}

bool recognises_detr(const NamedTensors& published) {
  const NamedTensors tensors = with_original_names(published);
  return is_backbone(tensors) || has_any(tensors, "query_embed.") || has_any(tensors, "transformer.encoder.layers.");
}

Json card_of_detr(const PublishedWeights& weights) {
  constexpr int kMostClasses = 100000;
  const RenamedWeights stored{weights.file, with_original_names(*weights.tensors)};
  if (is_backbone(stored.tensors)) {
    const fs::path config = weights.file.parent_path() / kCardFile;
    if (weights.in_hub_folder) require_plain_resnet({read_json_object(config), config.string()});
    return nullptr;
  }
  const DetrOptions options = options_shown_by(stored, weights.arguments);
  const int classes = std::min(rows_of(stored, "class_embed.weight") - 1, kMostClasses);
  if (!weights.in_hub_folder) return guess_card(weights.file, options, classes);
  const bool timm_names = std::ranges::none_of(
      *weights.tensors, [](const auto& item) { return item.first.find(".embedder.") != std::string::npos; });
  return read_hub_card(weights.file.parent_path(), options, classes, timm_names);
}

void export_detr(const fs::path& folder, const Settings& card, const NamedTensors& own) {
  const bool timm = needs_timm(read_detr_options(card.section("model")));
  write_safetensors(folder / kWeightsFile,
                    with_hub_names(own, timm ? BackboneNaming::kTimm : BackboneNaming::kTransformers));
  write_hub_card(folder, card);
}

}  // namespace

Converter detr_converter() {
  return {.hub_types = {"detr", "table-transformer", "resnet"},
          .recognises = recognises_detr,
          .with_own_names = with_original_names,
          .card_of = card_of_detr,
          .exports = [](const Settings& model) { return is_published_detr(read_detr_options(model)); },
          .export_to_hub = export_detr,
          .recipe_of = recipe_of_tatr_config};
}

}  // namespace detr
