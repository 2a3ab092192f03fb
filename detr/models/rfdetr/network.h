// RF-DETR's network: a DINOv2 with windows, a projector, and a deformable decoder with no encoder before it.
#pragma once

#include "detr/models/backbones/dinov2.h"
#include "detr/models/hybrid/options.h"
#include "detr/models/rfdetr/mask_head.h"
#include "detr/network.h"

namespace detr {

struct ProjectorOptions {
  int inner_width, blocks;
  double epsilon;  // of the norms after its convolutions
};

struct RfDetrOptions {
  DinoOptions backbone;
  ProjectorOptions projector;
  DecoderOptions decoder;
  int queries;
  int groups;  // of queries, which training matches apart. Only the first predicts
  std::optional<MaskHeadOptions> masks;
};

// In training it gives a set for the proposals and one for each layer. There the groups take the place of layers.
std::shared_ptr<Network> make_rfdetr_network(const RfDetrOptions& options, int64_t classes);

}  // namespace detr
