#include "data/annotations/label_formats.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace detr {
namespace {

// Only its ASCII characters, so that every encoding looks the same.
std::string start_of(const fs::path& file, size_t bytes) {
  std::string start = is_file(file) ? read_start(file, bytes) : "";
  std::erase_if(start, [](unsigned char byte) { return byte == 0 || byte > 0x7F; });
  return std::string(trimmed(start));
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

std::optional<LabelFormat> format_of_json(std::string_view start) {
  if (start.starts_with('[')) {
    const bool tasks = has_any(start, {R"("original_width")", R"("annotations")", R"("annotation_id")"});
    return tasks ? std::optional(LabelFormat::kLabelStudio) : std::nullopt;
  }
  if (has_any(start, {R"("shapes")", R"("imagePath")", R"("imageData")"})) return LabelFormat::kLabelMe;
  const bool coco = has_any(start, {R"("file_name")", R"("annotations")", R"("licenses")", R"("supercategory")"});
  return coco ? std::optional(LabelFormat::kCoco) : std::nullopt;
}

}  // namespace

std::string_view format_name(LabelFormat format) {
  constexpr std::array<std::string_view, 6> kNames = {"PASCAL VOC", "COCO", "YOLO", "CVAT", "LabelMe", "Label Studio"};
  return kNames.at(static_cast<size_t>(format));
}

std::optional<LabelFormat> label_format_of(const fs::path& file) {
  const std::string ending = extension_of(file);
  if (ending == ".json" && !file.native().ends_with("_words.json")) return format_of_json(start_of(file, 1U << 15U));
  if (ending == ".xml") {
    const std::string start = start_of(file, 2048);
    if (has_any(start, {"<annotations"})) return LabelFormat::kCvat;
    if (has_any(start, {"<annotation"})) return LabelFormat::kVoc;
  } else if (ending == ".txt") {
    const std::string start = start_of(file, 32);
    const bool numbers = start.find_first_not_of("0123456789.-eE \t\r\n") == std::string::npos;
    if (numbers && has_any(start, {"."}) && has_any(start, {" ", "\t"})) return LabelFormat::kYolo;
  }
  return {};
}

bool holds_detections(const fs::path& file) {
  const std::string start = start_of(file, 4096);
  return start.starts_with('[') && (trimmed(std::string_view(start).substr(1)) == "]" ||
                                    (has_any(start, {R"("image_id")"}) && has_any(start, {R"("score")"})));
}

}  // namespace detr
