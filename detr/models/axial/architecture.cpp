// The axial table model of docs/model.md.
#include "data/dataset.h"
#include "detr/config/defaults.h"
#include "detr/models/architectures.h"
#include "detr/models/axial/criterion.h"
#include "detr/models/axial/network.h"

namespace detr {
namespace {

// The best on validation.
constexpr double kAxialThreshold = 0.4;

AxialOptions read_axial_options(const Settings& settings) {
  const int heads = settings.integer("heads", 1, 32);
  return {.width = settings.integer("width", 8 * heads, 1024, 8 * heads),
          .heads = heads,
          .decoder_layers = settings.integer("decoder_layers", 1, 12),
          .stem_channels = settings.integer("stem_channels", 4, 512),
          .branch_channels = settings.integer("branch_channels", 4, 1024),
          .cell_channels = settings.integer("cell_channels", 0, 1024),
          .stem = settings.choice("stem", {"patches", "pool"}),
          .word_features = settings.integer("word_features", 0, 1 << 20)};
}

Traits describe_axial(const Settings& model) {
  const AxialOptions options = read_axial_options(model);
  Traits traits{.class_cost = ClassCost::kFocal,
                .threshold = kAxialThreshold,
                .clips_boxes = true,
                .queries_setting = "preprocessing.y_scale",
                .word_features = options.word_features,
                .casts_itself = true,
                .splits_batches = true,
                .class_layers = {"proposer.label", "cells.label"},
                .records_words = true};
  for (int i = 0; i < options.decoder_layers; ++i)
    traits.class_layers.push_back("decoder" + std::to_string(i) + ".label");
  return traits;
}

// Cells lie between rows and columns. Without those, the decoder answers for every object.
std::vector<std::string> drop_needless_cells(const std::vector<Category>& classes) {
  const auto has = [&](const char* name) { return find_category(classes, {0, name}) >= 0; };
  if (has("table row") && has("table column")) return {};
  return {"model.cell_channels=0"};
}

}  // namespace

Architecture axial_architecture() {
  return {.name = "axial",
          .images = ImageKind::kGrey,
          .defaults = std::string(builtin_recipes().at("table")),
          .describe = describe_axial,
          .network = [](const Settings& model,
                        int64_t logits) { return make_axial_network(read_axial_options(model), logits); },
          .criterion = make_axial_criterion,
          .fit_to_classes = drop_needless_cells};
}

}  // namespace detr
