#pragma once

#include "data/annotations/load.h"
#include "detr/config/recipe.h"
#include "detr/eval/evaluate.h"
#include "detr/eval/trained_images.h"

namespace detr {

// The data sets of a run, joined. Both parts have the same categories.
struct TrainingData {
  Dataset train;  // an image is in it as often as its weight asks
  Dataset val;
  JoinedSets sets;                         // of `val`
  std::vector<std::string> held_out_from;  // fingerprints of the data sets that had no validation split
  std::string trained_on;                  // as Model::trained_on
  int64_t distinct_images = 0, images_an_epoch = 0;

  // By which a resumed run knows its data: a fingerprint, and a checksum of the images' sizes and labels.
  std::string validation_images;
  uint32_t labels = 0;
};

// Also checks the labels, and decodes the first few thousand images, so that a bad file stops a run at its start.
// A large data set that has passed, and has not changed, comes from its index.
TrainingData load_training_data(const Training& asked, const Recipe& recipe, bool resumes = false);

// Adds the training images to those that the weights have seen before, and takes any of them out of the validation set.
void record_training_images(TrainingData& data, TrainedImages seen);

// So many of the validation images, taken from each data set in turn. Always the same ones.
Dataset sample_of_validation(const TrainingData& data, size_t count);

// Throws or warns if the data lacks what the recipe needs.
void check_for_recipe(const TrainingData& data, const Recipe& recipe, bool resumes);

// For the recipe as it has been fitted to the data.
void warn_of_too_few_queries(const TrainingData& data, const Recipe& recipe);

}  // namespace detr
