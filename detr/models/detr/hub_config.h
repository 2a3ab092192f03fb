// transformers' config.json and preprocessor_config.json.
#pragma once

#include "detr/config/model_card.h"
#include "detr/models/detr/options.h"

namespace detr {

// Of transformers' ResNet: refuses the settings that its tensors do not show.
void require_plain_resnet(const Settings& config);

// The card of the Hugging Face model in `folder`, whose tensors show `options` and `classes`.
Json read_hub_card(const fs::path& folder, DetrOptions options, int64_t classes, bool timm_names);

// transformers can dilate only timm's ResNet; otherwise its own spares the user that package.
inline bool needs_timm(const DetrOptions& options) { return options.dilation; }

void write_hub_card(const fs::path& folder, const Settings& card);

}  // namespace detr
