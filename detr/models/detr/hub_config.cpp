#include "detr/models/detr/hub_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/models/backbones/resnet_sizes.h"
#include "detr/models/detr/published.h"

namespace detr {
namespace {

constexpr const char* kPreprocessorFile = "preprocessor_config.json";
constexpr const char* kOurCard = "detr_cpp";
constexpr std::array kMean = {0.485, 0.456, 0.406};
constexpr std::array kDeviation = {0.229, 0.224, 0.225};
constexpr int kPillowBilinear = 2, kPillowBicubic = 3;

// A setting that the tensors do not show, and that would silently change the results.
void require(const Settings& settings, const std::string& key, const Json& supported) {
  const Json& found = settings.value(key);
  if (!found.is_null() && found != supported) settings.refuse(key, json_text(supported) + ", which alone is supported");
}

void read_options(const Settings& config, DetrOptions& options) {
  require(config, "position_embedding_type", "sine");
  require(config, "activation_function", "relu");
  options.norm_first = config.text("model_type") == "table-transformer";
  options.dilation = config.value("dilation") == true;
  if (config.value("backbone_config").is_object()) {
    const Settings backbone = config.section("backbone_config");
    require(backbone, "downsample_in_first_stage", false);
    require(backbone, "downsample_in_bottleneck", false);
    // transformers' own ResNet ignores "dilation".
    options.dilation =
        backbone.value("model_type") != "resnet" && (options.dilation || backbone.value("output_stride") == 16);
  }
  if (!config.value("encoder_attention_heads").is_null())
    options.heads = config.integer("encoder_attention_heads", 1, 32);
  require(config, "decoder_attention_heads", options.heads);
  if (!config.value("dropout").is_null()) options.dropout = config.number("dropout", 0, 0.9);
}

std::vector<std::string> read_class_names(const Settings& config, int64_t classes) {
  std::vector<std::string> names;
  const bool given = !config.value("id2label").is_null();
  names.reserve(classes);
  for (int64_t id = 0; id < classes; ++id) {
    names.push_back(given ? config.section("id2label").text(std::to_string(id)) : fmt::format("LABEL_{}", id));
  }
  return names;
}

Resizing read_hub_resizing(const fs::path& file, Resizing resizing) {
  const Json json = read_json_object(file);
  const Settings settings(json, file.string());
  require(settings, "image_mean", kMean);
  require(settings, "image_std", kDeviation);
  for (const char* key : {"do_resize", "do_rescale", "do_normalize"}) require(settings, key, true);
  const auto side = [](const Settings& from, const char* key, int otherwise) {
    return from.value(key).is_null() ? otherwise : from.integer(key, 32, 8192);
  };
  resizing.rounding = Rounding::kTransformers;
  const bool bicubic = settings.value("resample") == kPillowBicubic;
  if (!bicubic) require(settings, "resample", kPillowBilinear);
  resizing.filter = bicubic ? Filter::kBicubic : Filter::kBilinear;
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
                       : Json{{"max_height", resizing.long_side}, {"max_width", resizing.long_side}}},
          {"resample", resizing.filter == Filter::kBicubic ? kPillowBicubic : kPillowBilinear},
          {"image_mean", kMean},
          {"image_std", kDeviation}};
}

}  // namespace

Json read_hub_card(const fs::path& folder, DetrOptions options, int64_t classes, bool timm_names) {
  const std::string file = (folder / "config.json").string();
  const Json json = read_json_object(file);
  const Settings config(json, file);
  std::ignore = config.choice("model_type", {"detr", "table-transformer"});
  read_options(config, options);
  const std::vector<std::string> names = read_class_names(config, classes);

  // transformers keeps our card when it saves a model again, which may by then have other classes.
  if (json.contains(kOurCard)) {
    const Settings ours(json[kOurCard], file);
    check_card_version(ours);
    if (ours.value("architecture") == kDetrName && std::ranges::equal(read_classes(ours), names, {}, &Category::name)) {
      Json card = ours.json();
      card["model"] = detr_options_json(options);
      return card;
    }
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
  const std::vector<Category> classes = read_classes(card);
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
  for (size_t i = 0; i < classes.size(); ++i) {
    config["id2label"][std::to_string(i)] = classes[i].name;
    config["label2id"][classes[i].name] = i;
  }
  config[kOurCard] = card.json();
  write_file(folder / kPreprocessorFile, json_text(preprocessor_config(std::get<Resizing>(preprocessing)), 2) + '\n');
  write_file(folder / "config.json", json_text(config, 2) + '\n', /*durable=*/true);
}

}  // namespace detr
