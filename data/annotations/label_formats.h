// Which tool's labels a file holds, told from its first bytes.
#pragma once

#include <cstdint>
#include <optional>

#include "base/files.h"

namespace detr {

enum class LabelFormat : uint8_t { kVoc, kCoco, kYolo, kCvat, kLabelMe, kLabelStudio };

std::string_view format_name(LabelFormat format);

// Nothing for the other files that lie in data sets, such as words, results, settings and notes.
std::optional<LabelFormat> label_format_of(const fs::path& file);

// A list of COCO results, which may be empty.
bool holds_detections(const fs::path& file);

}  // namespace detr
