#pragma once

#include "detr/models/hybrid/options.h"
#include "detr/network.h"

namespace detr {

std::shared_ptr<Network> make_rtdetr_network(const HybridOptions& options, int64_t classes,
                                             std::shared_ptr<BackboneModule> backbone);

}  // namespace detr
