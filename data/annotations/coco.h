// COCO's JSON files: annotations, and results.
#pragma once

#include "base/files.h"
#include "data/annotations/box_repair.h"

namespace detr {

// Where to look for a COCO file's images.
struct ImagePlaces {
  std::vector<fs::path> folders;
  fs::path root;
};

// Without `places`, no image is looked for.
Dataset read_coco(const fs::path& file, BoxRepair& repair, const std::optional<ImagePlaces>& places = {});

// A list of results with `truth`'s ids, or a whole COCO object, whose images and classes are matched by name.
std::vector<Detection> read_coco_detections(const fs::path& file, const Dataset& truth, int threads = 1);

void write_coco_detections(const fs::path& file, const std::vector<Detection>& detections, const Dataset& dataset);

}  // namespace detr
