#include "detr/models/rtdetr/hub_config.h"

#include "base/messages.h"
#include "detr/config/hub_files.h"

namespace detr {
namespace {

void read_rtdetr(const Settings& config, const Settings& backbone, Json& model) {
  model["version"] = config.value("model_type") == "rt_detr" ? 1 : 2;
  model["backbone"] = kResNetVd;
  model["bottleneck"] =
      !backbone.has("layer_type") || backbone.choice("layer_type", {"basic", "bottleneck"}) == "bottleneck";
  require_supported(config, "decoder_n_levels", model["points"].size());
}

void write_rtdetr(const Settings& model, Json& config) {
  const bool first = model.value("version") == 1;
  const Json& points = model.value("points");
  if (points != Json(points.size(), points[0]) ||
      (first && (model.value("offset_scale") != 0.5 || model.value("sampling") != "bilinear"))) {
    throw InputError(
        "transformers' RT-DETR needs as many model.points on each level, and in version 1 also the usual "
        "model.offset_scale and model.sampling.\nThis model's folder already holds safetensors.");
  }
  config["model_type"] = first ? "rt_detr" : "rt_detr_v2";
  config["architectures"] = {first ? "RTDetrForObjectDetection" : "RTDetrV2ForObjectDetection"};
  config["decoder_n_points"] = points[0];
  config["decoder_n_levels"] = points.size();
  config["backbone_config"]["model_type"] = "rt_detr_resnet";
  config["backbone_config"]["layer_type"] = model.flag("bottleneck") ? "bottleneck" : "basic";
}

}  // namespace

HubFamily rtdetr_hub_family() {
  return {.architecture = "rtdetr",
          .keys = {{"activation_dropout", "activation_dropout", 0.0}, {nullptr, "with_box_refine", true}},
          .backbone_keys = {{nullptr, "model_type", "rt_detr_resnet"},
                            {"stem_width", "embedding_size", 64},
                            {"stage_depths", "depths", {3, 4, 6, 3}},
                            {"stage_widths", "hidden_sizes", {256, 512, 1024, 2048}},
                            {nullptr, "hidden_act", "relu"},
                            {nullptr, "downsample_in_first_stage", false},
                            {nullptr, "downsample_in_bottleneck", false}},
          .read = read_rtdetr,
          .write = write_rtdetr};
}

}  // namespace detr
