// DETR (Carion et al., 2020) and Table Transformer (Smock et al., 2022), as published.
#include "detr/config/defaults.h"
#include "detr/models/architectures.h"
#include "detr/models/backbones/backbones.h"
#include "detr/models/detr/converter.h"
#include "detr/models/detr/network.h"

namespace detr {
namespace {

std::string suggested_start(const DetrOptions& options) {
  if (!is_published_detr(options)) return "";
  if (!options.norm_first) return "hf:facebook/detr-resnet-50";
  return options.queries <= 15 ? "hf:microsoft/table-transformer-detection"
                               : "hf:microsoft/table-transformer-structure-recognition";
}

Traits describe_detr(const Settings& model) {
  read_backbone_name(model, "backbone");
  if (model.has("head")) registered_heads().read_name(model, "head");
  const DetrOptions options = read_detr_options(model);
  return {
      .queries = options.queries,
      .queries_setting = "model.queries",
      .prefers_bfloat16 = true,
      .casts_itself = true,
      .class_layers = options.head == kDetrHead ? std::vector<std::string>{"class_embed"} : std::vector<std::string>{},
      .query_embedding = "query_embed.weight",
      .pretrained = suggested_start(options)};
}

// These leave the tensors' shapes as they are, and change what they mean.
void require_same_detr(const Settings& stored, const Settings& model) {
  const DetrOptions old = read_detr_options(stored);
  const DetrOptions wanted = read_detr_options(model);
  if (old.backbone == wanted.backbone && old.norm_first == wanted.norm_first && old.heads == wanted.heads &&
      old.width == wanted.width) {
    if (old.dilation != wanted.dilation) warn("--init: it was trained with model.dilation={}.", old.dilation);
    return;
  }
  throw InputError(
      "its architecture is not that of --config.\nChoose its own recipe, or add --set model.backbone={} "
      "--set model.norm_first={} --set model.width={} --set model.heads={}.",
      old.backbone, old.norm_first, old.width, old.heads);
}

}  // namespace

Architecture detr_architecture() {
  return {.name = kDetrName,
          .defaults = std::string(builtin_recipes().at("tatr-structure")),
          .describe = describe_detr,
          .network = [](const Settings& model,
                        int64_t logits) { return make_detr_network(read_detr_options(model), logits); },
          .check_init = require_same_detr,
          .converter = detr_converter()};
}

}  // namespace detr
