#include "predict/preprocessing.h"

#include <nlohmann/json.hpp>

namespace detr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(TextScaling, text_height, x_scale, y_scale, min_width, max_width,
                                                  min_height, max_height, margin)

namespace {

constexpr int kLongestInputSide = 8192;

}  // namespace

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
          .max_height = settings.integer("max_height", min_height, kLongestInputSide, kInputStep),
          .margin = settings.has("margin") ? settings.integer("margin", 0, 1000) : TextScaling().margin};
}

Resizing read_resizing(const Settings& settings) {
  const bool bicubic = settings.choice("filter", {"bilinear", "bicubic"}) == "bicubic";
  if (settings.has("height") && !settings.has("long_side")) {
    // A batch norm needs more than one value in the coarsest map.
    return {.filter = bicubic ? Filter::kBicubic : Filter::kBilinear,
            .height = settings.integer("height", 64, kLongestInputSide),
            .width = settings.integer("width", 64, kLongestInputSide)};
  }
  const bool original = settings.choice("rounding", {"original", "transformers"}) == "original";
  const auto side_of_pair = [&](const char* key, const char* other) {
    return settings.has(key) || settings.has(other) ? settings.integer(key, 32, kLongestInputSide) : 0;
  };
  return {.short_side = settings.integer("short_side", 0, kLongestInputSide),
          .long_side = settings.integer("long_side", 32, kLongestInputSide),
          .filter = bicubic ? Filter::kBicubic : Filter::kBilinear,
          .rounding = original ? Rounding::kOriginal : Rounding::kTransformers,
          .margin = settings.integer("margin", 0, 1000),
          .height = side_of_pair("height", "width"),
          .width = side_of_pair("width", "height"),
          .max_height = side_of_pair("max_height", "max_width"),
          .max_width = side_of_pair("max_width", "max_height")};
}

Json preprocessing_json(const Preprocessing& preprocessing) {
  if (const auto* scaling = std::get_if<TextScaling>(&preprocessing)) return *scaling;
  const auto& resizing = std::get<Resizing>(preprocessing);
  const char* filter = resizing.filter == Filter::kBicubic ? "bicubic" : "bilinear";
  if (resizing.long_side == 0) return {{"height", resizing.height}, {"width", resizing.width}, {"filter", filter}};
  Json json = {{"short_side", resizing.short_side},
               {"long_side", resizing.long_side},
               {"filter", filter},
               {"rounding", resizing.rounding == Rounding::kOriginal ? "original" : "transformers"},
               {"margin", resizing.margin}};
  if (resizing.pads()) json.update({{"height", resizing.height}, {"width", resizing.width}});
  if (resizing.max_height > 0) json.update({{"max_height", resizing.max_height}, {"max_width", resizing.max_width}});
  return json;
}

}  // namespace detr
