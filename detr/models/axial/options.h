#pragma once

#include <string>

namespace detr {

// The "model" section. docs/configuration.md describes each key.
struct AxialOptions {
  int width, heads, decoder_layers, stem_channels, branch_channels, cell_channels;
  std::string stem;   // "patches" or "pool"
  int word_features;  // 0: no word encoder
};

}  // namespace detr
