// RF-DETR's loss. One call of the matcher serves every group of the proposals and of each decoder layer.
#pragma once

#include "detr/network.h"

namespace detr {

std::shared_ptr<Criterion> make_rfdetr_criterion(const LossOptions& options, const MaskCostOptions& mask_weights);

}  // namespace detr
