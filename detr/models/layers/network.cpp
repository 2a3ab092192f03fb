#include "detr/network.h"

namespace detr {

void Network::fold_constants() {
  for (const auto& module : modules(/*include_self=*/false)) {
    if (auto* backbone = dynamic_cast<BackboneModule*>(module.get())) backbone->fold_constants();
  }
}

NamedTensors Network::state() const {
  NamedTensors tensors;
  for (const auto& item : named_parameters()) tensors[item.key()] = item.value();
  for (const auto& item : named_buffers()) tensors[item.key()] = item.value();
  return tensors;
}

}  // namespace detr
