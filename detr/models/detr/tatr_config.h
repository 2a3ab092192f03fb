// Table Transformer's own structure_config.json and detection_config.json.
#pragma once

#include "detr/architecture.h"

namespace detr {

// tatr-structure or tatr-detection with the file's changes; null for a file of another kind.
Json recipe_of_tatr_config(const Settings& settings, const Converter::BuiltinRecipe& builtin);

}  // namespace detr
