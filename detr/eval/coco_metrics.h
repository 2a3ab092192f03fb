// COCO's metrics of boxes and masks, equal to pycocotools'.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "data/dataset.h"
#include "detr/scores.h"

namespace detr {

struct CocoScores {
  CocoMetrics boxes;
  // If both sides have any. A box stands in for a missing mask, and such an object is ignored, as a crowd is.
  std::optional<CocoMetrics> masks;
};

// `max_detections` applies to each class of each image, and stands in for the 100 of AP and AR100.
CocoScores coco_scores(const Dataset& truth, const std::vector<Detection>& detections,
                       int max_detections = kCocoMaxDetections, int threads = 1);

// Their IoU. A detection inside a crowd is measured against its own area.
double overlap(const Box& found, const Object& object);

// The most objects of one class in one image.
int most_objects_of_a_class(const Dataset& truth);

}  // namespace detr
