// Recognises how a data set is laid out, without reading its annotations.
#pragma once

#include <map>

#include "data/annotations/coco.h"

namespace detr {

// The annotation files of one split.
struct Part {
  Split split;
  std::vector<fs::path> files;  // VOC's XML files, YOLO's text files, or one COCO file
  ImagePlaces images;
  std::vector<std::string> pictures;  // YOLO's: each file's image, or empty if it has none
};

struct Layout {
  enum class Format : uint8_t { kVoc, kCoco, kYolo };

  Format format;
  std::vector<Part> parts;
  // YOLO's, if it has any.
  std::vector<std::string> class_names;
  fs::path names_file;
};

// The folders named for splits, such as train/ and valid/.
std::multimap<Split, fs::path> split_folders(const fs::path& root);

// Throws, saying what was looked for and what was found, if `path` holds no data set.
Layout recognise_layout(const fs::path& path);

}  // namespace detr
