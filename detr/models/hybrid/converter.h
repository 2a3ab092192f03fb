// The weights of transformers' RT-DETR and D-FINE, in and out.
#pragma once

#include "detr/architecture.h"
#include "detr/models/hybrid/hub_config.h"

namespace detr {

struct HybridFiles {
  HubFamily family;
  std::vector<std::string> hub_types;
  std::string own_tensor;  // one that no other architecture has
  // Adds the constants that transformers stores and we work out.
  std::function<void(const Settings& model, NamedTensors& tensors)> add_constants;
};

Converter hybrid_converter(const HybridFiles& files);

// Under `name` in each decoder layer's attention: for each point, 1 over its level's number of them.
void add_point_scales(const Settings& model, const std::string& name, NamedTensors& tensors);

}  // namespace detr
