// The "preprocessing" section, which a recipe and a saved model share.
#pragma once

#include "data/options.h"
#include "detr/architecture.h"

namespace detr {

Preprocessing read_preprocessing(const Settings& section, ImageKind kind);
Json preprocessing_json(const Preprocessing& preprocessing);

}  // namespace detr
