// The sections that a recipe and a saved model share: "architecture", "model" and "preprocessing".
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <variant>

#include "data/options.h"

namespace detr {

class Settings;

struct AxialOptions {
  int width, heads, decoder_layers, stem_channels, branch_channels, cell_channels;
  std::string stem;   // "patches" or "pool"
  int word_features;  // 0: no word encoder
};

inline constexpr const char* kDetrHead = "detr";

struct DetrOptions {
  std::string backbone;  // "resnet18", "resnet34", "resnet50", "resnet101" or a registered one
  bool dilation;
  int width, heads, encoder_layers, decoder_layers, feed_forward, queries;
  bool norm_first;
  double dropout;
  std::string head = kDetrHead;
};

// A registered model's.
struct CustomOptions {
  std::string name;
  std::map<std::string, double> settings;
  bool softmax;
};

// The blocks in each of its stages.
inline std::array<int, 4> resnet_depths(const std::string& backbone) {
  if (backbone == "resnet18") return {2, 2, 2, 2};
  return {3, 4, backbone == "resnet101" ? 23 : 6, 3};
}

using ModelOptions = std::variant<AxialOptions, DetrOptions, CustomOptions>;

// The axial model takes grey images, and every other takes colour.
inline bool is_axial(const ModelOptions& options) { return std::holds_alternative<AxialOptions>(options); }
inline bool is_detr(const ModelOptions& options) { return std::holds_alternative<DetrOptions>(options); }

// A DETR with no registered part.
bool is_published_detr(const ModelOptions& options);

// Whether there is a last logit for "no object".
inline bool uses_softmax(const ModelOptions& options) {
  const auto* custom = std::get_if<CustomOptions>(&options);
  return custom != nullptr ? custom->softmax : is_detr(options);
}

inline int word_features_of(const ModelOptions& options) {
  return is_axial(options) ? std::get<AxialOptions>(options).word_features : 0;
}

std::string architecture_of(const ModelOptions& options);

// Both take the whole file.
ModelOptions read_model_options(const Settings& file);
Preprocessing read_preprocessing(const Settings& file);

nlohmann::ordered_json model_sections(const ModelOptions& model, const Preprocessing& preprocessing);

}  // namespace detr
