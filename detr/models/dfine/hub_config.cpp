#include "detr/models/dfine/hub_config.h"

#include <cmath>

namespace detr {
namespace {

// Times transformers' "depth_mult".
constexpr double kFullDepth = 3;

void read_dfine(const Settings& config, const Settings& backbone, Json& model) {
  const Json stem = value_or(backbone, "stem_channels", {3, 32, 48});
  if (!stem.is_array() || stem.size() != 3) backbone.refuse("stem_channels", "three numbers");
  model["stem_widths"] = {stem[1], stem[2]};
  model["fusion_depth"] = std::lrint(kFullDepth * (config.has("depth_mult") ? config.number("depth_mult", 0, 10) : 1));
  const Json answering = value_or(config, "eval_idx", -1);
  if (answering != -1 && (!answering.is_number_integer() || answering.get<int64_t>() + 1 != model["decoder_layers"])) {
    config.refuse("eval_idx", "-1, which alone is supported");
  }
}

void write_dfine(const Settings& model, Json& config) {
  const Json& stem = model.value("stem_widths");
  const Json& widths = model.value("stage_widths");
  config["model_type"] = "d_fine";
  config["architectures"] = {"DFineForObjectDetection"};
  config["depth_mult"] = model.value("fusion_depth").get<double>() / kFullDepth;
  config["backbone_config"].update({{"model_type", "hgnet_v2"},
                                    {"hidden_sizes", widths},
                                    {"stem_channels", {3, stem[0], stem[1]}},
                                    {"stage_in_channels", {stem[1], widths[0], widths[1], widths[2]}}});
}

}  // namespace

HubFamily dfine_hub_family() {
  return {.architecture = "dfine",
          .keys = {{"edge_bins", "max_num_bins", 32},
                   {"edge_scale", "reg_scale", 4.0},
                   {"edge_reach", "up", 0.5},
                   {nullptr, "top_prob_values", 4},
                   {nullptr, "lqe_hidden_dim", 64},
                   {nullptr, "lqe_layers", 2}},
          .backbone_keys = {{nullptr, "model_type", "hgnet_v2"},
                            {"stage_depths", "stage_num_blocks", {1, 1, 3, 1}},
                            {"stage_widths", "stage_out_channels", {128, 512, 1024, 2048}},
                            {"stage_inner_widths", "stage_mid_channels", {48, 96, 192, 384}},
                            {"block_layers", "stage_numb_of_layers", {6, 6, 6, 6}},
                            {"learned_affine", "use_learnable_affine_block", false},
                            {nullptr, "hidden_act", "relu"},
                            {nullptr, "stem_strides", {2, 1, 1, 2, 1}},
                            {nullptr, "stage_downsample", {false, true, true, true}},
                            {nullptr, "stage_downsample_strides", {2, 2, 2, 2}},
                            {nullptr, "stage_light_block", {false, false, true, true}},
                            {nullptr, "stage_kernel_size", {3, 3, 5, 5}}},
          .read = read_dfine,
          .write = write_dfine};
}

}  // namespace detr
