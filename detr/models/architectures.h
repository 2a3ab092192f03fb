// The records of the built-in architectures. Each is defined in its own folder, and is all that shows of it.
#pragma once

#include "detr/architecture.h"

namespace detr {

Architecture axial_architecture();
Architecture detr_architecture();
Architecture dfine_architecture();
Architecture layout_architecture();
Architecture rfdetr_architecture();
Architecture rtdetr_architecture();
Architecture vit_architecture();

}  // namespace detr
