#pragma once

#include "detr/models/backbones/dinov2.h"
#include "detr/models/hybrid/options.h"
#include "detr/network.h"

namespace detr {

// The "model" section. docs/configuration.md describes each key.
struct VitOptions {
  DinoOptions backbone;
  int encoder_layers, fine_width, queries, ensemble;
  DecoderOptions decoder;
  double dropout, repeat_iou;
  bool feature_norm, int8, masks;
};

// In training each member gives two sets: its decoder's, and its dense head's, with a query for each token.
std::shared_ptr<Network> make_vit_network(const VitOptions& options, int64_t classes);

}  // namespace detr
