// `detr predict --save-labels`.
#pragma once

#include "detr/detr.h"
#include "tools/images.h"

namespace detr::cli {

// A threshold of 0 or less is the model's usual one.
void save_labels(const Detector& detector, const ImageOptions& options, double threshold, const fs::path& out,
                 DatasetFormat format);

}  // namespace detr::cli
