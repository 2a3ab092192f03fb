// ResNet-vd (He et al., 2019): a stem of three small convolutions, and shortcuts that average before they project.
#pragma once

#include "detr/custom.h"

namespace detr {

struct ResNetVdOptions {
  int64_t stem_width;
  std::vector<int64_t> depths, widths;  // of the four stages
  bool bottleneck, freeze_norms;
};

std::shared_ptr<BackboneModule> make_resnet_vd(const ResNetVdOptions& options);

}  // namespace detr
