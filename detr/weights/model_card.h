// A model folder's config.json: all that is needed to rebuild and use the model, but for its weights.
#pragma once

#include "data/base/files.h"
#include "data/dataset.h"
#include "detr/config/recipe.h"

namespace detr {

struct ModelCard {
  AxialOptions model;
  Preprocessing preprocessing;
  std::vector<Category> classes;
  // Fingerprints of the data sets that had no validation split, so that `eval` can find the part held out.
  std::vector<std::string> held_out_from;
};

ModelCard read_model_card(const fs::path& file);
void write_model_card(const fs::path& file, const ModelCard& card);

}  // namespace detr
