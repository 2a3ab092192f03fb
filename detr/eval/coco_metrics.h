// COCO's metrics of boxes and masks, equal to pycocotools'.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "data/dataset.h"
#include "detr/scores.h"

namespace detr {

// `max_detections` applies to each class of each image, and stands in for the 100 of AP and AR100.
CocoMetrics coco_metrics(const Dataset& truth, const std::vector<Detection>& detections,
                         int max_detections = kCocoMaxDetections, int threads = 1);

// The same for masks. An object without one is ignored, as a crowd in its box is, and a detection without one is wrong.
CocoMetrics mask_metrics(const Dataset& truth, const std::vector<Detection>& detections,
                         int max_detections = kCocoMaxDetections, int threads = 1);

// Their IoU. A detection inside a crowd is measured against its own area.
double overlap(const Box& found, const Object& object);

// The most objects of one class in one image.
int most_objects_of_a_class(const Dataset& truth);

}  // namespace detr
