#include "detr/models/detr/hub_config.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/config/hub_files.h"
#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/detr/published.h"
#include "detr/models/layers/dropout.h"

namespace detr {
namespace {

void read_options(const Settings& config, DetrOptions& options) {
  require_supported(config, "position_embedding_type", "sine");
  require_supported(config, "activation_function", "relu");
  options.norm_first = config.text("model_type") == "table-transformer";
  options.dilation = config.value("dilation") == true;
  if (config.value("backbone_config").is_object()) {
    const Settings backbone = config.section("backbone_config");
    require_plain_resnet(backbone);
    // transformers' own ResNet ignores "dilation".
    options.dilation =
        backbone.value("model_type") != "resnet" && (options.dilation || backbone.value("output_stride") == 16);
  }
  if (!config.value("encoder_attention_heads").is_null())
    options.heads = config.integer("encoder_attention_heads", 1, 32);
  require_supported(config, "decoder_attention_heads", options.heads);
  options.dropout = read_dropout(config, "dropout", 0.1);
  options.attention_dropout = read_dropout(config, "attention_dropout");
  options.activation_dropout = read_dropout(config, "activation_dropout");
  options.encoder_layerdrop = read_dropout(config, "encoder_layerdrop");
  options.decoder_layerdrop = read_dropout(config, "decoder_layerdrop");
}

Resizing read_detr_processor(const Settings& processor, int margin) {
  require_imagenet_statistics(processor);
  require_supported(processor, "do_normalize", true);
  return read_hub_resizing(processor, {.short_side = 800, .long_side = 1333, .margin = margin}, /*usually_pads=*/true);
}

// Our card tells more than a processor can, but holds only while the processor is the one that was exported with it.
Resizing resizing_of_export(const Settings& card, const fs::path& file) {
  const auto own = std::get<Resizing>(read_preprocessing(card.section("preprocessing"), ImageKind::kColour));
  if (!is_file(file)) return own;
  const Resizing found = read_detr_processor({read_json_object(file), file.string()}, own.margin);
  return hub_resizing_json(found) == hub_resizing_json(own) ? own : found;
}

Json backbone_config(const DetrOptions& options) {
  if (needs_timm(options)) return {{"use_timm_backbone", true}, {"backbone", options.backbone}, {"dilation", true}};
  const bool basic = !has_bottlenecks(options.backbone);
  const int width = basic ? 64 : 256;
  return {{"use_timm_backbone", false},
          {"backbone", nullptr},
          {"backbone_config",
           {{"model_type", "resnet"},
            {"layer_type", basic ? "basic" : "bottleneck"},
            {"depths", resnet_depths(options.backbone)},
            {"hidden_sizes", {width, 2 * width, 4 * width, 8 * width}},
            {"out_features", {"stage1", "stage2", "stage3", "stage4"}}}}};
}

}  // namespace

void require_plain_resnet(const Settings& config) {
  require_supported(config, "hidden_act", "relu");
  require_supported(config, "downsample_in_first_stage", false);
  require_supported(config, "downsample_in_bottleneck", false);
}

Json read_hub_card(const fs::path& folder, DetrOptions options, int64_t classes, bool timm_names) {
  const std::string file = (folder / "config.json").string();
  const Json json = read_json_object(file);
  const Settings config(json, file);
  std::ignore = config.choice("model_type", {"detr", "table-transformer"});
  read_options(config, options);
  const std::vector<std::string> names = read_class_names(config, classes);

  const fs::path processor = folder / kPreprocessorFile;
  if (std::optional<Json> card = own_card_within(config, kDetrName, names)) {
    (*card)["model"] = detr_options_json(options);
    (*card)["preprocessing"] = preprocessing_json(resizing_of_export({*card, file}, processor));
    return *card;
  }
  Resizing resizing = usual_resizing(options);
  if (is_file(processor))
    resizing = read_detr_processor({read_json_object(processor), processor.string()}, resizing.margin);
  // The published processors give only edges. One that gives more was chosen for a model that was trained further.
  const bool is_chosen = resizing.height > 0 || resizing.max_height > 0;
  const std::optional<Published> published = published_like(options, classes, !timm_names);
  if (options.norm_first && published && published->classes == names && !is_chosen) {
    note("Taking this as {}: images get {}, as in its training.", published->title, describe(published->resizing));
    resizing = published->resizing;
  } else if (!is_file(processor)) {
    note("{} has no {}: images get {}.", folder.string(), kPreprocessorFile, describe(resizing));
  }
  return detr_card(options, resizing, names);
}

void write_hub_card(const fs::path& folder, const Settings& card) {
  const DetrOptions options = read_detr_options(card.section("model"));
  Json config = {
      {"model_type", options.norm_first ? "table-transformer" : "detr"},
      {"architectures", {options.norm_first ? "TableTransformerForObjectDetection" : "DetrForObjectDetection"}},
      {"d_model", options.width},
      {"encoder_layers", options.encoder_layers},
      {"decoder_layers", options.decoder_layers},
      {"encoder_attention_heads", options.heads},
      {"decoder_attention_heads", options.heads},
      {"encoder_ffn_dim", options.feed_forward},
      {"decoder_ffn_dim", options.feed_forward},
      {"num_queries", options.queries},
      {"dropout", options.dropout},
      {"attention_dropout", options.attention_dropout},
      {"activation_dropout", options.activation_dropout},
      {"encoder_layerdrop", options.encoder_layerdrop},
      {"decoder_layerdrop", options.decoder_layerdrop},
      {"use_pretrained_backbone", false}};
  config.update(backbone_config(options));
  write_hub_files(folder, config, card, {{"image_processor_type", "DetrImageProcessor"}});
}

}  // namespace detr
