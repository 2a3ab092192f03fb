#pragma once

#include "detr/architecture.h"

namespace detr {

// For the original code's .pth files and configurations, transformers' folders, and ImageNet's ResNets.
Converter detr_converter();

}  // namespace detr
