// The architectures that this program knows: the built-in ones, and those that it has registered.
#pragma once

#include "detr/config/model_card.h"

namespace detr {

// Null for an unknown name.
const Architecture* find_architecture(const std::string& name);
std::vector<const Architecture*> all_architectures();

// The one that a recipe or a card names.
const Architecture& architecture_of(const Settings& file);

ModelCard parse_model_card(const Json& json, const std::string& source);

}  // namespace detr
