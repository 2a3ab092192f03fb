// YOLO's text layout: for each image a file of "class cx cy w h" lines, in shares of the image's size.
#pragma once

#include "data/annotations/layout.h"

namespace detr {

// Ultralytics needs a validation split. A set that has none is written with these lists for it, which we pass over.
inline constexpr std::string_view kUltralyticsLists = "ultralytics_";

// `path` is a folder or a data.yaml. Nothing if no image there has a file of labels.
std::optional<Layout> yolo_layout(const fs::path& path);

// The part's samples in order, with no ids or splits. A class's id is its number.
Dataset read_yolo(const Layout& layout, const Part& part, BoxRepair& repair, int threads);

}  // namespace detr
