// The sections that a recipe and a saved model share: "architecture", "model" and "preprocessing".
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <variant>

#include "data/options.h"

namespace detr {

class Settings;

struct AxialOptions {
  int width, heads, decoder_layers, stem_channels, branch_channels, spot_queries;
  std::string stem;   // "patches" or "pool"
  int word_features;  // 0: no word encoder
};

struct DetrOptions {
  std::string backbone;  // "resnet18", "resnet34", "resnet50" or "resnet101"
  bool dilation;
  int width, heads, encoder_layers, decoder_layers, feed_forward, queries;
  bool norm_first;
  double dropout;
};

// The blocks in each of its stages.
inline std::array<int, 4> resnet_depths(const std::string& backbone) {
  if (backbone == "resnet18") return {2, 2, 2, 2};
  return {3, 4, backbone == "resnet101" ? 23 : 6, 3};
}

using ModelOptions = std::variant<AxialOptions, DetrOptions>;

inline bool is_detr(const ModelOptions& options) { return std::holds_alternative<DetrOptions>(options); }
inline int word_features_of(const ModelOptions& options) {
  return is_detr(options) ? 0 : std::get<AxialOptions>(options).word_features;
}

// Both take the whole file.
ModelOptions read_model_options(const Settings& file);
Preprocessing read_preprocessing(const Settings& file);

nlohmann::ordered_json model_sections(const ModelOptions& model, const Preprocessing& preprocessing);

}  // namespace detr
