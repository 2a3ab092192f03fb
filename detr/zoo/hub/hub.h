#pragma once

#include "base/files.h"

namespace detr {

// A path as it is. For "hf:OWNER/NAME" or "hf:OWNER/NAME@REVISION", the model's folder in the Hugging Face cache,
// after downloading what that lacks.
fs::path locate_model(const std::string& name);

}  // namespace detr
