#pragma once

#include "data/annotations/load.h"
#include "detr/config/recipe.h"

namespace detr {

// The data sets of a run, joined. Both parts have the same categories.
struct TrainingData {
  Dataset train, val;
  std::vector<std::string> held_out_from;  // fingerprints of the data sets that had no validation split
};

// Also checks the labels, and decodes the first few thousand images, so that a bad file stops a run at its start.
// A large data set that has passed, and has not changed, comes from its index.
TrainingData load_training_data(const std::vector<fs::path>& paths, const std::vector<Dataset>& made,
                                BadBoxes bad_boxes, int max_validation_images, bool resumes = false);

// Reads the first few thousand words files, and says how many images have none.
void check_words(const Dataset& train);

// Throws or warns if the data lacks what the recipe needs.
void check_for_recipe(const TrainingData& data, const Recipe& recipe, bool resumes);

// Of the images' sizes and labels, in order.
uint32_t checksum_of(const TrainingData& data);

}  // namespace detr
