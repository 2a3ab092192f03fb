// Recognises how a data set is laid out, without reading its annotations.
#pragma once

#include "data/annotations/coco.h"

namespace detr {

// The annotation files of one split.
struct Part {
  Split split;
  std::vector<fs::path> files;  // VOC's XML files, or one COCO file
  ImagePlaces images;
};

struct Layout {
  enum class Format : uint8_t { kVoc, kCoco };

  Format format;
  std::vector<Part> parts;
};

// Throws, saying what was looked for and what was found, if `path` holds no data set.
Layout recognise_layout(const fs::path& path);

}  // namespace detr
