// The backbones by name. custom.h declares make_backbone.
#pragma once

#include "base/settings.h"

namespace detr {

// Throws unless the setting names a built-in or registered backbone.
std::string read_backbone_name(const Settings& settings, const std::string& key);

}  // namespace detr
