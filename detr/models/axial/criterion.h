#pragma once

#include "detr/network.h"

namespace detr {

// DETR's losses, with the lines left to the decoder and the other targets to the cells; and "edge", the cross-entropy
// of the edge pointers and the cells' links.
std::shared_ptr<Criterion> make_axial_criterion(const Settings& loss, const LossOptions& options);

}  // namespace detr
