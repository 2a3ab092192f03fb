// A model folder's config.json: all that is needed to rebuild and use the model, but for its weights.
#pragma once

#include "base/settings.h"
#include "data/dataset.h"
#include "detr/config/recipe.h"

namespace detr {

// A model folder's files, here and on the Hugging Face hub, where the weights may be in the older form.
inline constexpr const char* kCardFile = "config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kOlderWeightsFile = "pytorch_model.bin";

struct ModelCard {
  ModelOptions model;
  Preprocessing preprocessing;
  std::vector<Category> classes;
  // Fingerprints of the data sets that had no validation split, so that `eval` can find the part held out.
  std::vector<std::string> held_out_from;
};

ModelCard parse_model_card(const Json& json, const std::string& source);
Json to_json(const ModelCard& card);

}  // namespace detr
