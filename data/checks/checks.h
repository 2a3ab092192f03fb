// What can be wrong with a data set that reads without a fault.
#pragma once

#include "data/annotations/box_repair.h"

namespace detr {

// A line for each fault, by kind.
struct LabelFaults {
  std::vector<std::string> twice_labelled, in_two_splits, table_lines;

  // Of each kind the first `most`, and how many more there are.
  [[nodiscard]] std::vector<std::string> lines(size_t most = SIZE_MAX) const;
};

// From the labels alone, and so quickly.
LabelFaults check_labels(const Dataset& dataset);

// A line for each image with more objects than that.
std::vector<std::string> images_over(const Dataset& dataset, size_t queries);

// A line for each class that no object has.
std::vector<std::string> unused_classes(const Dataset& dataset);

// Decodes every image, and reads every words file.
void check_files(const Dataset& dataset, int threads, Findings& findings);

}  // namespace detr
