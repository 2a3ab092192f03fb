// What can be wrong with a data set that reads without a fault.
#pragma once

#include "data/annotations/box_repair.h"

namespace detr {

// A line for each fault, by kind.
struct LabelFaults {
  std::vector<std::string> twice_labelled, in_two_splits, table_lines, stray_masks;

  // Of each kind the first `most`, and how many more there are.
  [[nodiscard]] std::vector<std::string> lines(size_t most = SIZE_MAX) const;
};

// From the labels alone, and so quickly.
LabelFaults check_labels(const Dataset& dataset);

// One warning for all the training images with more objects than that, or an empty text.
std::string too_few_queries(const Dataset& dataset, size_t queries);

// At least `least`, and enough for 99 training images in 100: every step would pay for the rare crowded one.
size_t queries_for(const Dataset& dataset, size_t least);

// A line for each class that no object has.
std::vector<std::string> unused_classes(const Dataset& dataset);

// Decodes every image, and reads every words file.
void check_files(const Dataset& dataset, int threads, Findings& findings);

}  // namespace detr
