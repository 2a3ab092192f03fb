// A model folder's config.json: all that is needed to rebuild and use the model, but for its weights.
#pragma once

#include "base/json.h"
#include "data/dataset.h"
#include "detr/config/model_options.h"
#include "predict/card.h"

namespace detr {

// A model folder's files, here and on the Hugging Face hub, where the weights may be in the older form.
inline constexpr const char* kCardFile = "config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kOlderWeightsFile = "pytorch_model.bin";

struct ModelCard : Card {
  // With the architecture's usual threshold.
  ModelCard(ModelOptions options, const Preprocessing& images, std::vector<Category> names,
            std::vector<std::string> held_out = {});

  ModelOptions model;
  // Fingerprints of the data sets that had no validation split, so that `eval` can find the part held out.
  std::vector<std::string> held_out_from;
};

ModelCard read_model_card(const Settings& card, const Architecture& architecture);
Json to_json(const ModelCard& card);

// For a converter: a card of format 1, which leaves all else to the architecture.
Json card_json(const std::string& architecture, const Json& model, const Preprocessing& preprocessing,
               const std::vector<Category>& classes);

// With their places for ids.
std::vector<Category> numbered(const std::vector<std::string>& names);

}  // namespace detr
