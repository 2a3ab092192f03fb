#pragma once

#include "detr/models/hybrid/hub_config.h"

namespace detr {

inline constexpr const char* kResNetVd = "resnet-vd";

HubFamily rtdetr_hub_family();

}  // namespace detr
