// RT-DETR (Zhao et al., 2024) and RT-DETRv2 (Lv et al., 2024), which compute the same with the published settings.
#include "detr/config/defaults.h"
#include "detr/models/architectures.h"
#include "detr/models/backbones/backbones.h"
#include "detr/models/backbones/staged.h"
#include "detr/models/hybrid/converter.h"
#include "detr/models/hybrid/criterion.h"
#include "detr/models/rtdetr/hub_config.h"
#include "detr/models/rtdetr/network.h"

namespace detr {
namespace {

bool has_resnet_vd(const Settings& model) { return model.value("backbone") == kResNetVd; }

ResNetVdOptions read_resnet_vd(const Settings& model) {
  ResNetVdOptions options{model.integer("stem_width", 2, 512), read_sizes(model, "stage_depths", 4, 4, 64),
                          read_sizes(model, "stage_widths", 4, 4, 4096), model.flag("bottleneck"),
                          model.flag("freeze_norms")};
  if (options.bottleneck && std::ranges::min(options.widths) < 4)
    model.refuse("stage_widths", "widths from 4, for bottlenecks");
  if (!options.bottleneck && options.widths[0] != options.stem_width)
    model.refuse("stem_width", "the first stage's width, without bottlenecks");
  return options;
}

Traits describe_rtdetr(const Settings& model) {
  std::ignore = model.integer("version", 1, 2);
  if (!has_resnet_vd(model)) {
    read_backbone_name(model, "backbone");
    return hybrid_traits(read_hybrid_options(model), "");
  }
  return hybrid_traits(read_hybrid_options(model),
                       read_resnet_vd(model).bottleneck ? "hf:PekingU/rtdetr_v2_r50vd" : "hf:PekingU/rtdetr_v2_r18vd");
}

std::shared_ptr<Network> rtdetr_network(const Settings& model, int64_t classes) {
  return make_rtdetr_network(
      read_hybrid_options(model), classes,
      has_resnet_vd(model) ? make_resnet_vd(read_resnet_vd(model)) : make_backbone(model.text("backbone")));
}

}  // namespace

Architecture rtdetr_architecture() {
  Converter converter = hybrid_converter({.family = rtdetr_hub_family(),
                                          .hub_types = {"rt_detr", "rt_detr_v2"},
                                          .own_tensor = "decoder.layers.0.encoder_attn.value_proj.weight",
                                          .add_constants = [](const Settings& model, NamedTensors& tensors) {
                                            if (model.value("version") == 2)
                                              add_point_scales(model, "n_points_scale", tensors);
                                          }});
  converter.exports = has_resnet_vd;
  return {.name = "rtdetr",
          .defaults = std::string(builtin_recipes().at("rtdetr-r18")),
          .describe = describe_rtdetr,
          .network = rtdetr_network,
          .criterion = [](const Settings& loss,
                          const LossOptions& options) { return std::make_shared<HybridCriterion>(loss, options); },
          .check_init = require_same_hybrid,
          .converter = converter};
}

}  // namespace detr
