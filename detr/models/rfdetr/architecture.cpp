// RF-DETR (Robinson et al., 2025), as transformers has it.
#include <algorithm>
#include <numeric>

#include "detr/config/defaults.h"
#include "detr/loss/masks.h"
#include "detr/models/architectures.h"
#include "detr/models/rfdetr/converter.h"
#include "detr/models/rfdetr/criterion.h"
#include "detr/models/rfdetr/network.h"

namespace detr {
namespace {

DinoOptions read_windowed_dino(const Settings& model) {
  const int layers = model.integer("backbone_layers", 1, 40);
  const std::vector<int64_t> taps = read_sizes(model, "backbone_taps", 1, 8, layers);
  if (std::ranges::adjacent_find(taps, std::greater_equal()) != taps.end())
    model.refuse("backbone_taps", "layers in rising order");
  return {.width = model.integer("backbone_width", DinoV2::kHeadWidth, 1536, DinoV2::kHeadWidth),
          .layers = layers,
          .taps = taps,
          .patch = model.integer("backbone_patch", 4, 32),
          .stored_side = model.integer("backbone_positions", 1, 256),
          .windows = model.integer("backbone_windows", 1, 8),
          .antialiases = true,
          .sliced = true};
}

RfDetrOptions read_rfdetr_options(const Settings& model) {
  const int heads = model.integer("heads", 1, 64);
  const int sampling_heads = model.integer("sampling_heads", 1, 64);
  const int step = std::lcm(4, std::lcm(heads, sampling_heads));
  const int width = model.integer("width", step, 1024, step);
  const double dropout = read_dropout(model, "dropout");
  return {.backbone = read_windowed_dino(model),
          .projector = {static_cast<int>(width * model.number("expansion", 2.0 / width, 4)),
                        model.integer("projector_blocks", 0, 24), model.number("projector_epsilon", 1e-12, 1)},
          .decoder = {.width = width,
                      .heads = heads,
                      .layers = model.integer("decoder_layers", 1, 24),
                      .feed_forward = model.integer("feed_forward", 1, 8192),
                      .points = {model.integer("points", 1, 32)},
                      .attention_dropout = {dropout, read_dropout(model, "attention_dropout")},
                      .feed_forward_dropout = {dropout, dropout},
                      .sampling_heads = sampling_heads,
                      .sliced = true},
          // A map with tokens at its edge has more than these within it, so those are never chosen.
          .queries = model.integer("queries", 1, 2000),
          .groups = model.integer("groups", 1, 32),
          .masks = model.has("masks") && model.flag("masks")
                       ? std::optional(MaskHeadOptions{model.integer("mask_feed_forward", 1, 8192),
                                                       model.integer("mask_shrink", 1, 16)})
                       : std::nullopt};
}

Traits describe_rfdetr(const Settings& model) {
  const RfDetrOptions options = read_rfdetr_options(model);
  return {.class_cost = ClassCost::kFocal,
          .queries = options.queries,
          .queries_setting = "model.queries",
          .prefers_bfloat16 = true,
          .class_layers = {"class_embed", "transformer.enc_out_class_embed"},
          .query_embedding = "queries.weight",
          .pretrained = published_dino(options.backbone.width),
          .needs_pretrained = true,
          .sized_by_init = true,
          .fields = options.masks ? std::vector<std::string>{kMaskField} : std::vector<std::string>(),
          .mask_stride = options.masks ? std::max(options.masks->shrink / 2, 1) : 0};
}

}  // namespace

Architecture rfdetr_architecture() {
  return {
      .name = "rfdetr",
      .defaults = std::string(builtin_recipes().at("rfdetr-n")),
      .describe = describe_rfdetr,
      .network = [](const Settings& model,
                    int64_t classes) { return make_rfdetr_network(read_rfdetr_options(model), classes); },
      .criterion = [](const Settings& loss,
                      const LossOptions& options) { return make_rfdetr_criterion(options, read_mask_weights(loss)); },
      .check_init = require_same_hybrid,
      .converter = rfdetr_converter()};
}

}  // namespace detr
