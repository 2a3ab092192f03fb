#include "detr/config/model_options.h"

#include <nlohmann/json.hpp>

#include "base/settings.h"
#include "detr/config/registry.h"

namespace detr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(AxialOptions, width, heads, decoder_layers, stem_channels,
                                                  branch_channels, cell_channels, stem, word_features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(DetrOptions, backbone, dilation, width, heads, encoder_layers,
                                                  decoder_layers, feed_forward, queries, norm_first, dropout, head)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(TextScaling, text_height, x_scale, y_scale, min_width, max_width,
                                                  min_height, max_height)

namespace {

constexpr int kLongestInputSide = 8192;

template <typename Entry>
std::string read_name(const Settings& settings, const std::string& key, const Registry<Entry>& registry) try {
  return settings.choice(key, registry.names());
} catch (const InputError& error) {
  throw InputError("{}\nA custom one works only in a program that has called register_{} for it.", error.what(),
                   registry.kind());
}

CustomOptions read_custom_options(const Settings& settings, CustomOptions options) {
  for (auto& [key, value] : options.settings) {
    // A model that was saved before its type had this setting.
    if (!settings.value(key).is_null()) value = settings.number(key, -1e300, 1e300);
  }
  return options;
}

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

DetrOptions read_detr_options(const Settings& settings) {
  const int heads = settings.integer("heads", 1, 32);
  return {.backbone = read_name(settings, "backbone", registered_backbones()),
          .dilation = settings.flag("dilation"),
          .width = settings.integer("width", 4 * heads, 1024, 4 * heads),
          .heads = heads,
          .encoder_layers = settings.integer("encoder_layers", 1, 24),
          .decoder_layers = settings.integer("decoder_layers", 1, 24),
          .feed_forward = settings.integer("feed_forward", 1, 8192),
          .queries = settings.integer("queries", 1, 10000),
          .norm_first = settings.flag("norm_first"),
          .dropout = settings.number("dropout", 0, 0.9),
          .head = settings.value("head").is_null() ? kDetrHead : read_name(settings, "head", registered_heads())};
}

TextScaling read_text_scaling(const Settings& settings) {
  // The coarsest maps are a 16th of the input's width or height, and a batch norm needs more than one value.
  const int min_width = settings.integer("min_width", 4 * kInputStep, kLongestInputSide, kInputStep);
  const int min_height = settings.integer("min_height", 2 * kInputStep, kLongestInputSide, kInputStep);
  return {.text_height = settings.number("text_height", 0, 100),
          .x_scale = settings.number("x_scale", 0.01, 10),
          .y_scale = settings.number("y_scale", 0.01, 10),
          .min_width = min_width,
          .max_width = settings.integer("max_width", min_width, kLongestInputSide, kInputStep),
          .min_height = min_height,
          .max_height = settings.integer("max_height", min_height, kLongestInputSide, kInputStep)};
}

Resizing read_resizing(const Settings& settings) {
  const bool bicubic = settings.choice("filter", {"bilinear", "bicubic"}) == "bicubic";
  const bool original = settings.choice("rounding", {"original", "transformers"}) == "original";
  return {.short_side = settings.integer("short_side", 0, kLongestInputSide),
          .long_side = settings.integer("long_side", 32, kLongestInputSide),
          .filter = bicubic ? Filter::kBicubic : Filter::kBilinear,
          .rounding = original ? Rounding::kOriginal : Rounding::kTransformers,
          .margin = settings.integer("margin", 0, 1000)};
}

}  // namespace

bool is_published_detr(const ModelOptions& options) {
  const auto* detr = std::get_if<DetrOptions>(&options);
  return detr != nullptr && detr->head == kDetrHead && registered_backbones().find(detr->backbone) == nullptr;
}

std::string architecture_of(const ModelOptions& options) {
  if (const auto* custom = std::get_if<CustomOptions>(&options)) return custom->name;
  return is_axial(options) ? "axial" : "detr";
}

ModelOptions read_model_options(const Settings& file) {
  const std::string name = read_name(file, "architecture", registered_models());
  if (const auto* custom = registered_models().find(name))
    return read_custom_options(file.section("model"), custom->defaults);
  if (name == "detr") return read_detr_options(file.section("model"));
  return read_axial_options(file.section("model"));
}

Preprocessing read_preprocessing(const Settings& file) {
  if (file.text("architecture") == "axial") return read_text_scaling(file.section("preprocessing"));
  return read_resizing(file.section("preprocessing"));
}

Json model_sections(const ModelOptions& model, const Preprocessing& preprocessing) {
  if (is_axial(model)) {
    return {{"architecture", "axial"},
            {"model", std::get<AxialOptions>(model)},
            {"preprocessing", std::get<TextScaling>(preprocessing)}};
  }
  const auto& resizing = std::get<Resizing>(preprocessing);
  return {
      {"architecture", architecture_of(model)},
      {"model", is_detr(model) ? Json(std::get<DetrOptions>(model)) : Json(std::get<CustomOptions>(model).settings)},
      {"preprocessing",
       {{"short_side", resizing.short_side},
        {"long_side", resizing.long_side},
        {"filter", resizing.filter == Filter::kBicubic ? "bicubic" : "bilinear"},
        {"rounding", resizing.rounding == Rounding::kOriginal ? "original" : "transformers"},
        {"margin", resizing.margin}}}};
}

}  // namespace detr
