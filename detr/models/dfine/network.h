#pragma once

#include "detr/models/dfine/edges.h"
#include "detr/models/hybrid/options.h"
#include "detr/network.h"

namespace detr {

struct DFineOptions {
  HybridOptions hybrid;
  EdgeOptions edges;
  int fusion_depth;
};

// In training a set's layers are the rough boxes' and then each decoder layer's. Its extras are "edges"
// [decoder layers, B, N, 4 * (bins + 1)], which are logits; "rough" [1, B, N, 4]; and "distances", which is
// edge_distances expanded to [1, 1, N, bins + 1].
std::shared_ptr<Network> make_dfine_network(const DFineOptions& options, int64_t classes,
                                            std::shared_ptr<BackboneModule> backbone);

}  // namespace detr
