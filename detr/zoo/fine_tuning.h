#pragma once

#include "detr/zoo/model.h"

namespace detr {

// Gives `model` what fits of a stored model or ImageNet backbone, and reports the rest. Classes are matched by name.
// Throws if what is stored is not whole, or is another kind of model.
void start_from(const fs::path& stored, const Model& model);

// Its card, if it is a whole model that has every one of these classes.
std::optional<ModelCard> card_if_it_knows(const fs::path& stored, const std::vector<Category>& classes);

}  // namespace detr
