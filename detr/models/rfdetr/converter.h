// The weights of transformers' RF-DETR, in and out.
#pragma once

#include "detr/architecture.h"

namespace detr {

Converter rfdetr_converter();

}  // namespace detr
