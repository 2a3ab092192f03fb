#pragma once

#include "detr/config/registry.h"
#include "detr/models/detr/options.h"
#include "detr/network.h"

namespace detr {

// DETR as published, with its tensors' original names. Its last logit is "no object".
std::shared_ptr<Network> make_detr_network(const DetrOptions& options, int64_t logits);

// Empty for DETR's own.
using MakeHead = std::function<std::shared_ptr<HeadModule>(int64_t width, int64_t logits)>;
Registry<MakeHead>& registered_heads();

}  // namespace detr
