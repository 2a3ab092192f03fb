#include "detr/models/hybrid/hub_config.h"

#include "base/messages.h"
#include "detr/config/hub_files.h"
#include "detr/models/layers/dropout.h"

namespace detr {
namespace {

constexpr int kUsualSide = 640;
constexpr int kStages = 4;

std::vector<HubKey> with_shared_keys(std::vector<HubKey> keys) {
  keys.insert(keys.end(), {{"freeze_norms", "freeze_backbone_batch_norms", true},
                           {"encoder_width", "encoder_hidden_dim", 256},
                           {"encoder_heads", "encoder_attention_heads", 8},
                           {"encoder_layers", "encoder_layers", 1},
                           {"encoder_feed_forward", "encoder_ffn_dim", 1024},
                           {"expansion", "hidden_expansion", 1.0},
                           {"width", "d_model", 256},
                           {"heads", "decoder_attention_heads", 8},
                           {"decoder_layers", "decoder_layers", 6},
                           {"feed_forward", "decoder_ffn_dim", 1024},
                           {"offset_scale", "decoder_offset_scale", 0.5},
                           {"queries", "num_queries", 300},
                           {"dropout", "dropout", 0.0},
                           {"attention_dropout", "attention_dropout", 0.0},
                           {"denoising", "num_denoising", 100},
                           {"label_noise", "label_noise_ratio", 0.5},
                           {"box_noise", "box_noise_scale", 1.0},
                           {nullptr, "layer_norm_eps", 1e-5},
                           {nullptr, "batch_norm_eps", 1e-5},
                           {nullptr, "positional_encoding_temperature", 10000},
                           {nullptr, "encoder_activation_function", "gelu"},
                           {nullptr, "activation_function", "silu"},
                           {nullptr, "decoder_activation_function", "relu"},
                           {nullptr, "eval_size", nullptr},
                           {nullptr, "normalize_before", false},
                           {nullptr, "learn_initial_query", false},
                           {nullptr, "use_focal_loss", true}});
  return keys;
}

// Of a model that takes the backbone's last `levels` stages.
Json last_stages(size_t levels) {
  Json stages = Json::array();
  for (size_t stage = kStages + 1 - levels; stage <= kStages; ++stage) stages.push_back(stage);
  return stages;
}

void read_levels(const Settings& config, const Settings& backbone, Json& model) {
  const int levels = config.has("num_feature_levels") ? config.integer("num_feature_levels", 1, kStages) : 3;
  require_supported(backbone, "out_indices", last_stages(levels));
  if (value_or(config, "encode_proj_layers", {2}) != Json{levels - 1}) {
    config.refuse("encode_proj_layers", fmt::format("[{}], which alone is supported", levels - 1));
  }
  const Json points = value_or(config, "decoder_n_points", 4);
  if (!points.is_number_integer() && (!points.is_array() || std::ssize(points) != levels)) {
    config.refuse("decoder_n_points", "a whole number, or one for each level");
  }
  model["points"] = points.is_array() ? points : Json(levels, points);
  const bool discrete =
      config.has("decoder_method") && config.choice("decoder_method", {"default", "discrete"}) == "discrete";
  model["sampling"] = discrete ? "discrete" : "bilinear";
}

void write_levels(const Settings& model, Json& config) {
  const size_t levels = model.value("points").size();
  for (const int stage : last_stages(levels)) {
    config["encoder_in_channels"].push_back(model.value("stage_widths")[stage - 1]);
    config["decoder_in_channels"].push_back(model.value("encoder_width"));
    config["feat_strides"].push_back(2 << stage);
  }
  config["backbone_config"]["out_indices"] = last_stages(levels);
  config["num_feature_levels"] = levels;
  config["encode_proj_layers"] = {levels - 1};
  config["decoder_n_points"] = model.value("points");
  config["decoder_method"] = model.value("sampling") == "discrete" ? "discrete" : "default";
}

Resizing read_processor(const fs::path& file, Json& model) {
  Resizing resizing{.filter = Filter::kBilinear, .height = kUsualSide, .width = kUsualSide};
  model["normalise_pixels"] = false;
  if (!is_file(file)) {
    note("{0} is missing: images are stretched to {1} x {1}.", file.string(), kUsualSide);
    return resizing;
  }
  const Settings processor(read_json_object(file), file.string());
  if (processor.value("do_normalize") == true) {
    require_imagenet_statistics(processor);
    model["normalise_pixels"] = true;
  }
  resizing = read_hub_resizing(processor, resizing, /*usually_pads=*/false);
  if (resizing.height == 0)
    processor.refuse("size", "a height and a width, unless there is a \"pad_size\" with \"do_pad\"");
  return resizing;
}

}  // namespace

Json value_or(const Settings& settings, const std::string& key, const Json& usual) {
  return settings.value(key).is_null() ? usual : settings.value(key);
}

void read_keys(const Settings& config, const std::vector<HubKey>& keys, Json& model) {
  for (const auto& [ours, theirs, usual] : keys) {
    if (ours != nullptr) {
      model[ours] = value_or(config, theirs, usual);
    } else {
      require_supported(config, theirs, usual);
    }
  }
}

void write_keys(const Settings& model, const std::vector<HubKey>& keys, Json& config) {
  for (const HubKey& key : keys) {
    if (key.ours != nullptr) config[key.theirs] = value_or(model, key.ours, key.usual);
  }
}

void warn_of_unused_dropout(const Settings& dino) {
  for (const char* key : {"hidden_dropout_prob", "attention_probs_dropout_prob", "drop_path_rate"}) {
    if (read_dropout(dino, key) > 0)
      warn("{}: \"{}\" is not used: a DINOv2 gives features as in evaluation.", dino.source(), key);
  }
}

Json hub_card(const Settings& config, const std::string& architecture, const Json& model, const Resizing& resizing,
              int64_t classes) {
  const std::vector<std::string> names = read_class_names(config, classes);
  Json card =
      own_card_within(config, architecture, names).value_or(card_json(architecture, model, resizing, numbered(names)));
  card["model"] = model;
  card["preprocessing"] = preprocessing_json(resizing);
  return card;
}

Json read_hybrid_card(const fs::path& folder, const HubFamily& family, int64_t classes) {
  const std::string file = (folder / kCardFile).string();
  const Settings config(read_json_object(file), file);
  require_supported(config, "backbone", nullptr);
  const Settings backbone =
      config.value("backbone_config").is_null() ? Settings(Json::object(), file) : config.section("backbone_config");
  Json model = Json::object();
  read_keys(backbone, family.backbone_keys, model);
  read_keys(config, with_shared_keys(family.keys), model);
  read_levels(config, backbone, model);
  family.read(config, backbone, model);
  const Resizing resizing = read_processor(folder / kPreprocessorFile, model);
  return hub_card(config, family.architecture, model, resizing, classes);
}

void write_hybrid_card(const fs::path& folder, const HubFamily& family, const Settings& card) {
  const Settings model = card.section("model");
  Json config = {{"backbone_config", Json::object()}};
  write_keys(model, family.backbone_keys, config["backbone_config"]);
  write_keys(model, with_shared_keys(family.keys), config);
  write_levels(model, config);
  family.write(model, config);
  write_hub_files(
      folder, config, card,
      {{"image_processor_type", "RTDetrImageProcessor"}, {"do_normalize", model.value("normalise_pixels")}});
}

}  // namespace detr
