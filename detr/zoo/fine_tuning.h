#pragma once

#include "detr/zoo/model.h"

namespace detr {

// Gives `model` what fits of a stored model or ImageNet backbone, and reports the rest. Classes are matched by name.
// Throws if what is stored is not whole, or is another kind of model.
void start_from(const Checkpoint& stored, const Model& model);

bool knows_every_class(const ModelCard& card, const std::vector<Category>& classes);

}  // namespace detr
