#pragma once

#include "data/annotations/box_repair.h"
#include "data/base/files.h"

namespace detr {

struct LoadOptions {
  BadBoxes bad_boxes = BadBoxes::kRepair;
  int threads = 1;
  // The splits that the caller needs. If the data set has the first, others may be left unread.
  std::vector<Split> needed;
};

// Reads the data set in a folder or COCO file, whatever its layout. Ids do not depend on what is needed.
Dataset load_dataset(const fs::path& path, const LoadOptions& options);

// Throws, naming the first, if any sample's image was not found. `path` is the data set's.
void require_images(const Dataset& dataset, const fs::path& path);

}  // namespace detr
