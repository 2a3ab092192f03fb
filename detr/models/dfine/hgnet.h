// HGNetV2, from PaddleClas: each block joins the maps of all its layers, and squeezes them.
#pragma once

#include "detr/custom.h"

namespace detr {

struct HgNetOptions {
  std::vector<int64_t> stem_widths;                           // within the stem, and after it
  std::vector<int64_t> depths, widths, inner_widths, layers;  // of the four stages
  bool learned_affine, freeze_norms;
};

std::shared_ptr<BackboneModule> make_hgnet(const HgNetOptions& options);

}  // namespace detr
