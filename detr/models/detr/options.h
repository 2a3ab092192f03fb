#pragma once

#include "base/settings.h"

namespace detr {

inline constexpr const char* kDetrName = "detr";
inline constexpr const char* kDetrHead = "detr";

// The "model" section. docs/configuration.md describes each key.
struct DetrOptions {
  std::string backbone;  // a ResNet, or a registered one
  bool dilation;
  int width, heads, encoder_layers, decoder_layers, feed_forward, queries;
  bool norm_first;
  double dropout, attention_dropout = dropout, activation_dropout = dropout;
  double encoder_layerdrop = 0, decoder_layerdrop = 0;
  std::string head = kDetrHead;
};

// It does not ask whether the backbone and the head are known.
DetrOptions read_detr_options(const Settings& settings);
Json detr_options_json(const DetrOptions& options);

// With no registered part.
bool is_published_detr(const DetrOptions& options);

}  // namespace detr
