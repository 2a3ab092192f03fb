// D-FINE (Peng et al., 2025).
#include "detr/config/defaults.h"
#include "detr/models/architectures.h"
#include "detr/models/backbones/staged.h"
#include "detr/models/dfine/criterion.h"
#include "detr/models/dfine/hub_config.h"
#include "detr/models/dfine/network.h"
#include "detr/models/hybrid/converter.h"

namespace detr {
namespace {

HgNetOptions read_hgnet(const Settings& model) {
  const auto by_stage = [&](const char* key, int largest) { return read_sizes(model, key, 4, 4, largest); };
  HgNetOptions options{read_sizes(model, "stem_widths", 2, 2, 512),
                       by_stage("stage_depths", 64),
                       by_stage("stage_widths", 4096),
                       by_stage("stage_inner_widths", 2048),
                       by_stage("block_layers", 16),
                       model.flag("learned_affine"),
                       model.flag("freeze_norms")};
  if (options.stem_widths[0] < 2) model.refuse("stem_widths", "widths from 2");
  if (std::ranges::min(options.widths) < 2) model.refuse("stage_widths", "widths from 2");
  return options;
}

DFineOptions read_dfine_options(const Settings& model) {
  HybridOptions hybrid = read_hybrid_options(model);
  hybrid.decoder.feed_forward_dropout = {};  // as in transformers
  return {hybrid,
          {model.integer("edge_bins", 4, 256, 2), model.number("edge_scale", 0.01, 100),
           model.number("edge_reach", 0.01, 100)},
          model.integer("fusion_depth", 0, 30)};
}

Traits describe_dfine(const Settings& model) {
  read_hgnet(model);
  const HybridOptions options = read_dfine_options(model).hybrid;
  return hybrid_traits(options, options.decoder.points.size() == 2 ? "hf:ustc-community/dfine-nano-coco"
                                                                   : "hf:ustc-community/dfine-small-coco");
}

void add_dfine_constants(const Settings& model, NamedTensors& tensors) {
  const EdgeOptions edges = read_dfine_options(model).edges;
  add_point_scales(model, "num_points_scale", tensors);
  tensors["decoder.reg_scale"] = at::full({1}, edges.scale);
  tensors["decoder.up"] = at::full({1}, edges.reach);
}

}  // namespace

Architecture dfine_architecture() {
  return {.name = "dfine",
          .defaults = std::string(builtin_recipes().at("dfine-n")),
          .describe = describe_dfine,
          .network =
              [](const Settings& model, int64_t classes) {
                return make_dfine_network(read_dfine_options(model), classes, make_hgnet(read_hgnet(model)));
              },
          .criterion = make_dfine_criterion,
          .check_init = require_same_hybrid,
          .converter = hybrid_converter({.family = dfine_hub_family(),
                                         .hub_types = {"d_fine"},
                                         .own_tensor = "decoder.layers.0.gateway.gate.weight",
                                         .add_constants = add_dfine_constants})};
}

}  // namespace detr
