#pragma once

#include "detr/models/hybrid/hub_config.h"

namespace detr {

HubFamily rtdetr_hub_family();

}  // namespace detr
