#include "detr/models/detr/hub_config.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/config/hub_files.h"
#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/detr/published.h"

namespace detr {
namespace {

void read_options(const Settings& config, DetrOptions& options) {
  require_supported(config, "position_embedding_type", "sine");
  require_supported(config, "activation_function", "relu");
  options.norm_first = config.text("model_type") == "table-transformer";
  options.dilation = config.value("dilation") == true;
  if (config.value("backbone_config").is_object()) {
    const Settings backbone = config.section("backbone_config");
    require_supported(backbone, "downsample_in_first_stage", false);
    require_supported(backbone, "downsample_in_bottleneck", false);
    // transformers' own ResNet ignores "dilation".
    options.dilation =
        backbone.value("model_type") != "resnet" && (options.dilation || backbone.value("output_stride") == 16);
  }
  if (!config.value("encoder_attention_heads").is_null())
    options.heads = config.integer("encoder_attention_heads", 1, 32);
  require_supported(config, "decoder_attention_heads", options.heads);
  if (!config.value("dropout").is_null()) options.dropout = config.number("dropout", 0, 0.9);
}

Resizing read_hub_resizing(const fs::path& file, Resizing resizing) {
  const Json json = read_json_object(file);
  const Settings settings(json, file.string());
  require_imagenet_statistics(settings);
  for (const char* key : {"do_resize", "do_rescale", "do_normalize"}) require_supported(settings, key, true);
  const auto side = [](const Settings& from, const char* key, int otherwise) {
    return from.value(key).is_null() ? otherwise : from.integer(key, 32, 8192);
  };
  resizing.rounding = Rounding::kTransformers;
  resizing.filter = read_pillow_filter(settings);
  if (!settings.value("size").is_object()) {
    resizing.short_side = side(settings, "size", 800);
    resizing.long_side = side(settings, "max_size", 1333);
    return resizing;
  }
  const Settings size = settings.section("size");
  if (!size.value("height").is_null() || size.value("max_height") != size.value("max_width")) {
    settings.refuse("size", "shortest_edge and longest_edge, or an equal max_height and max_width");
  }
  resizing.short_side = side(size, "shortest_edge", 0);
  resizing.long_side = side(size, "longest_edge", side(size, "max_height", 1333));
  return resizing;
}

Json backbone_config(const DetrOptions& options) {
  if (needs_timm(options)) return {{"use_timm_backbone", true}, {"backbone", options.backbone}, {"dilation", true}};
  const bool basic = options.backbone == "resnet18" || options.backbone == "resnet34";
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

Json preprocessor_config(const Resizing& resizing) {
  return {{"image_processor_type", "DetrImageProcessor"},
          {"size", resizing.short_side > 0
                       ? Json{{"shortest_edge", resizing.short_side}, {"longest_edge", resizing.long_side}}
                       : Json{{"max_height", resizing.long_side}, {"max_width", resizing.long_side}}}};
}

}  // namespace

Json read_hub_card(const fs::path& folder, DetrOptions options, int64_t classes, bool timm_names) {
  const std::string file = (folder / "config.json").string();
  const Json json = read_json_object(file);
  const Settings config(json, file);
  std::ignore = config.choice("model_type", {"detr", "table-transformer"});
  read_options(config, options);
  const std::vector<std::string> names = read_class_names(config, classes);

  if (std::optional<Json> card = own_card_within(config, kDetrName, names)) {
    (*card)["model"] = detr_options_json(options);
    return *card;
  }
  Resizing resizing = usual_resizing(options);
  const std::optional<Published> published = published_like(options, classes, !timm_names);
  if (options.norm_first && published && published->classes == names) {
    note("Taking this as {}: images get {}, as in its training.", published->title, describe(published->resizing));
    resizing = published->resizing;
  } else if (is_file(folder / kPreprocessorFile)) {
    resizing = read_hub_resizing(folder / kPreprocessorFile, resizing);
  } else {
    note("{} has no {}: images get {}.", folder.string(), kPreprocessorFile, describe(resizing));
  }
  return detr_card(options, resizing, names);
}

void write_hub_card(const fs::path& folder, const Settings& card) {
  const DetrOptions options = read_detr_options(card.section("model"));
  const Preprocessing preprocessing = read_preprocessing(card.section("preprocessing"), ImageKind::kColour);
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
      {"use_pretrained_backbone", false}};
  config.update(backbone_config(options));
  write_hub_files(folder, config, card, preprocessor_config(std::get<Resizing>(preprocessing)));
}

}  // namespace detr
