#pragma once

#include "base/files.h"

namespace detr {

// What makes an MP4 file a drawing of that source, if it is added at its end. The file must stay in its folder.
std::string mark_for_video(const fs::path& file, const fs::path& source);

}  // namespace detr
