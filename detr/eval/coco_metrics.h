// COCO's box metrics, equal to pycocotools'.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "data/dataset.h"

namespace detr {

inline constexpr int kCocoMaxDetections = 100;

inline constexpr std::array<std::string_view, 12> kCocoFigureNames = {"AP",  "AP50", "AP75",  "APs", "APm", "APl",
                                                                      "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"};

// A figure is -1 where there is no true object to measure it on.
struct CocoMetrics {
  std::array<double, kCocoFigureNames.size()> figures;
  std::vector<double> class_ap;  // in the order of the truth's categories
  // For each class, the precision at IoU 0.5 at recalls of 0, 0.01, ... 1. Empty for one without objects.
  std::vector<std::vector<double>> class_precision;

  [[nodiscard]] double ap() const { return figures[0]; }
};

// `max_detections` applies to each class of each image, and stands in for the 100 of AP and AR100.
CocoMetrics coco_metrics(const Dataset& truth, const std::vector<Detection>& detections,
                         int max_detections = kCocoMaxDetections, int threads = 1);

// Their IoU. A detection inside a crowd is measured against its own area.
double overlap(const Box& found, const Object& object);

// The most objects of one class in one image.
int most_objects_of_a_class(const Dataset& truth);

}  // namespace detr
