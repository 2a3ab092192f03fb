#pragma once

#include "detr/zoo/model.h"

namespace detr {

// Gives `model` what fits of a stored model or ImageNet backbone, and reports the rest. Classes are matched by name.
// Throws if what is stored is not whole, or is another kind of model.
void start_from(const fs::path& stored, const Model& model);

// Whether it is a whole model that has every one of these classes.
bool knows_classes(const fs::path& stored, const std::vector<Category>& classes);

}  // namespace detr
