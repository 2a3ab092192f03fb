// DETR's set loss: match each target to queries, then compare the pairs. network.h declares its parts.
#pragma once

#include "detr/config/recipe.h"
#include "detr/network.h"

namespace detr {

// The architecture's own, or else set_loss of each set of predictions.
std::shared_ptr<const Criterion> make_criterion(const Recipe& recipe);

}  // namespace detr
