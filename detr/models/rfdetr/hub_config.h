// Between a model card and the config.json of transformers' RF-DETR.
#pragma once

#include "base/json.h"

namespace detr {

Json read_rfdetr_card(const fs::path& folder, int64_t classes, bool masks);
void write_rfdetr_card(const fs::path& folder, const Settings& card);

}  // namespace detr
