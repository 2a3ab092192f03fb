// Public API: masks, without ever holding a whole image of one. Link detr::data. data.h makes pictures of them.
#pragma once

#include "data/types.h"

namespace detr {

// The lengths of the runs of pixels outside and inside in turn, down each column from the left: COCO's plain RLE.
// Polygons give the pixels that pycocotools gives. Throws detr::Error if the counts are not those of the mask's size.
std::vector<uint32_t> runs_of(const Mask& mask);

// Throws unless they come to width * height.
Mask mask_of_runs(int width, int height, const std::vector<uint32_t>& runs);

double mask_area(const Mask& mask);

// Round its pixels, and empty if it has none.
Box mask_bounds(const Mask& mask);

// The value of "segmentation" in COCO's JSON.
std::string to_json_text(const Mask& mask);

// Whether any has one.
bool has_masks(const Dataset& dataset);
bool has_masks(const std::vector<Detection>& detections);

}  // namespace detr
