#pragma once

#include "data/annotations/load.h"

namespace detr {

// The data sets of a run, joined. Both parts have the same categories.
struct TrainingData {
  Dataset train, val;
  std::vector<std::string> held_out_from;  // fingerprints of the data sets that had no validation split
};

// Also decodes the validation images and the first few thousand others, so that a bad file stops a run at
// its start.
TrainingData load_training_data(const std::vector<fs::path>& paths, BadBoxes bad_boxes, int max_validation_images);

// Reads the first few thousand words files, and says how many images have none.
void check_words(const Dataset& train);

}  // namespace detr
