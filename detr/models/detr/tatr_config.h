// Table Transformer's own structure_config.json and detection_config.json.
#pragma once

#include "base/settings.h"

namespace detr {

bool is_tatr_config(const Json& file);

// Applies the file to `recipe`, which is tatr-structure or tatr-detection.
void apply_tatr_config(Json& recipe, const Json& file, const std::string& source);

}  // namespace detr
