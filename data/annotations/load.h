#pragma once

#include "data/annotations/layout.h"

namespace detr {

struct LoadOptions {
  BadBoxes bad_boxes = BadBoxes::kRepair;
  int threads = 1;
  // The splits that the caller needs. If the data set has the first, others may be left unread.
  std::vector<Split> needed;
  bool names_losses = false, masks = false;
};

// Reads the data set in a folder or COCO file, whatever its layout. Ids do not depend on what is needed.
Dataset load_dataset(const fs::path& path, const LoadOptions& options);

// The same, for a caller that has the layout, and reports what `repair` has found itself.
Dataset read_layout(const Layout& layout, const LoadOptions& options, BoxRepair& repair);

// Throws, naming the first, if any sample's image was not found. `path` is the data set's.
void require_images(const Dataset& dataset, const fs::path& path);

}  // namespace detr
