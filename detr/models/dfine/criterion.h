#pragma once

#include "detr/network.h"

namespace detr {

// RT-DETR's losses, and two of the edges' distributions: "edge" draws them to the target, and "distillation" draws the
// earlier layers' to the last one's.
std::shared_ptr<Criterion> make_dfine_criterion(const Settings& loss, const LossOptions& options);

}  // namespace detr
