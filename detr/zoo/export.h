// A model for the Python code that published its architecture. Both forms carry our card too, so they read back whole.
#pragma once

#include "detr/zoo/model.h"

namespace detr {

void export_to_hub_folder(const Model& model, const fs::path& folder);
void export_to_pth(const Model& model, const fs::path& file);

}  // namespace detr
