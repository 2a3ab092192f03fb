#include "detr/models/rfdetr/hub_config.h"

#include "base/messages.h"
#include "detr/config/hub_files.h"
#include "detr/models/hybrid/hub_config.h"
#include "detr/models/hybrid/options.h"

namespace detr {
namespace {

constexpr int kDinoHeadWidth = 64;

std::vector<HubKey> rfdetr_keys() {
  return {{"expansion", "hidden_expansion", 0.5},
          {"projector_blocks", "c2f_num_blocks", 3},
          {"projector_epsilon", "layer_norm_eps", 1e-5},
          {"width", "d_model", 256},
          {"heads", "decoder_self_attention_heads", 8},
          {"sampling_heads", "decoder_cross_attention_heads", 16},
          {"decoder_layers", "decoder_layers", 3},
          {"feed_forward", "decoder_ffn_dim", 2048},
          {"points", "decoder_n_points", 4},
          {"queries", "num_queries", 300},
          {"groups", "group_detr", 13},
          {"dropout", "dropout", 0.1},
          {"attention_dropout", "attention_dropout", 0.0},
          {nullptr, "activation_function", "silu"},
          {nullptr, "decoder_activation_function", "relu"},
          {nullptr, "attention_bias", true},
          {nullptr, "num_feature_levels", 1}};
}

std::vector<HubKey> mask_head_keys() {
  return {{"mask_feed_forward", "intermediate_size", 1024},
          {"mask_shrink", "mask_downsample_ratio", 4},
          {nullptr, "segmentation_head_activation_function", "gelu"}};
}

std::vector<HubKey> windowed_dino_keys() {
  return {{"backbone_width", "hidden_size", 768},
          {"backbone_layers", "num_hidden_layers", 12},
          {"backbone_patch", "patch_size", 14},
          {"backbone_windows", "num_windows", 4},
          {nullptr, "model_type", "rf_detr_dinov2"},
          {nullptr, "hidden_act", "gelu"},
          {nullptr, "layer_norm_eps", 1e-6},
          {nullptr, "mlp_ratio", 4},
          {nullptr, "qkv_bias", true},
          {nullptr, "use_swiglu_ffn", false},
          {nullptr, "apply_layernorm", true},
          {nullptr, "reshape_hidden_states", true}};
}

int whole_or(const Settings& settings, const char* key, int usual) {
  return settings.has(key) ? settings.integer(key, 1, 8192) : usual;
}

void read_taps(const Settings& backbone, Json& model) {
  const std::vector<int64_t> taps =
      read_sizes(backbone, "out_indices", 1, 8, whole_or(backbone, "num_hidden_layers", 12));
  Json windowed = Json::array();
  for (int64_t layer = 0; layer < taps.back(); ++layer) {
    if (std::ranges::count(taps, layer) == 0) windowed.push_back(layer);
  }
  require_supported(backbone, "window_block_indexes", windowed);
  model["backbone_taps"] = taps;
}

// transformers' windows take a square: it mixes up the rows and the columns of any other shape.
bool suits_windows(const Resizing& resizing, int step) {
  return resizing.long_side == 0 && resizing.height == resizing.width && resizing.height % step == 0;
}

Resizing read_rfdetr_processor(const fs::path& file, int image_size, int step) {
  const int side = (image_size + step - 1) / step * step;
  const Resizing usual{.filter = Filter::kBilinear, .height = side, .width = side};
  if (!is_file(file)) {
    note("{0} is missing: images are stretched to {1} x {1}.", file.string(), side);
    return usual;
  }
  const Settings processor(read_json_object(file), file.string());
  require_supported(processor, "do_normalize", true);
  require_imagenet_statistics(processor);
  const Resizing resizing = read_hub_resizing(processor, usual, /*usually_pads=*/true);
  if (!processor.has("size") || !suits_windows(resizing, step))
    processor.refuse("size", fmt::format("a height and the same width, which is a multiple of {}", step));
  return resizing;
}

}  // namespace

Json read_rfdetr_card(const fs::path& folder, int64_t classes, bool masks) {
  const fs::path file = folder / kCardFile;
  const Settings config(read_json_object(file), file.string());
  const Settings backbone = config.section("backbone_config");
  Json model = Json::object();
  read_keys(backbone, windowed_dino_keys(), model);
  read_taps(backbone, model);
  const int patch = whole_or(backbone, "patch_size", 14);
  const int image_size = whole_or(backbone, "image_size", 224);
  model["backbone_positions"] = image_size / patch;
  if (whole_or(backbone, "num_attention_heads", 12) * kDinoHeadWidth != whole_or(backbone, "hidden_size", 768))
    backbone.refuse("num_attention_heads", fmt::format("one for each {} of \"hidden_size\"", kDinoHeadWidth));
  warn_of_unused_dropout(backbone);
  read_keys(config, rfdetr_keys(), model);
  model["masks"] = masks;
  if (masks) read_keys(config, mask_head_keys(), model);
  const Resizing resizing =
      read_rfdetr_processor(folder / kPreprocessorFile, image_size, patch * whole_or(backbone, "num_windows", 4));
  return hub_card(config, "rfdetr", model, resizing, classes);
}

void write_rfdetr_card(const fs::path& folder, const Settings& card) {
  const Settings model = card.section("model");
  const auto whole = [&](const char* key) { return model.value(key).get<int>(); };
  const int step = whole("backbone_patch") * whole("backbone_windows");
  const auto resizing = std::get<Resizing>(read_preprocessing(card.section("preprocessing"), ImageKind::kColour));
  const int tokens_a_side = resizing.height / whole("backbone_patch");
  if (!suits_windows(resizing, step) || tokens_a_side * tokens_a_side < whole("queries")) {
    throw InputError(
        "transformers' RF-DETR takes a square whose side is a multiple of {}, with a patch for each of {} queries; "
        "this model takes {} x {}.\nExport it to ONNX, or train with another preprocessing.height and .width.",
        step, whole("queries"), resizing.width, resizing.height);
  }
  Json backbone = {{"model_type", "rf_detr_dinov2"},
                   {"num_attention_heads", whole("backbone_width") / kDinoHeadWidth},
                   {"image_size", whole("backbone_positions") * whole("backbone_patch")},
                   {"out_indices", model.value("backbone_taps")},
                   {"use_mask_token", false}};
  write_keys(model, windowed_dino_keys(), backbone);
  const bool masks = model.value("masks") == true;
  Json config = {{"model_type", "rf_detr"},
                 {"architectures", {masks ? "RfDetrForInstanceSegmentation" : "RfDetrForObjectDetection"}},
                 {"backbone_config", backbone}};
  write_keys(model, rfdetr_keys(), config);
  if (masks) write_keys(model, mask_head_keys(), config);
  write_hub_files(folder, config, card, {{"image_processor_type", "RfDetrImageProcessor"}});
}

}  // namespace detr
