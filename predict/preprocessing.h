// The "preprocessing" section, which a recipe and a saved model share.
#pragma once

#include "base/settings.h"
#include "data/options.h"

namespace detr {

TextScaling read_text_scaling(const Settings& settings);
Resizing read_resizing(const Settings& settings);

Json preprocessing_json(const Preprocessing& preprocessing);

}  // namespace detr
