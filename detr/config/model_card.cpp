#include "detr/config/model_card.h"

#include <nlohmann/json.hpp>

#include "detr/config/defaults.h"

namespace detr {

ModelCard::ModelCard(ModelOptions options, const Preprocessing& images, std::vector<Category> names,
                     std::vector<std::string> held_out)
    : Card{images,
           std::move(names),
           options.uses_softmax(),
           options.traits.threshold,
           options.traits.word_features,
           options.traits.clips_boxes,
           options.traits.fields},
      model(std::move(options)),
      held_out_from(std::move(held_out)) {}

ModelCard read_model_card(const Settings& card, const Architecture& architecture) {
  // Format 1 leaves the rest to the architecture.
  ModelCard result(read_model_options({with_later_model_settings(card.json()), card.source()}, architecture),
                   read_preprocessing(card.section("preprocessing"), architecture.images), read_classes(card));
  if (card_version(card) > 1) {
    const Json implied = to_json(result);
    for (const char* key : {"scaling", "scores", "word_features"}) {
      if (card.value(key) != implied[key]) card.refuse(key, json_text(implied[key]) + ", as this architecture has it");
    }
    static_cast<Card&>(result) = read_card(card);
  }
  result.clips_boxes = result.model.traits.clips_boxes;
  result.fields = result.model.traits.fields;
  result.held_out_from = read_held_out(card);
  return result;
}

Json card_json(const std::string& architecture, const Json& model, const Preprocessing& preprocessing,
               const std::vector<Category>& classes) {
  const Json card = to_json(Card{preprocessing, classes});
  return {{"format_version", 1},
          {"architecture", architecture},
          {"model", model},
          {"preprocessing", card["preprocessing"]},
          {"classes", card["classes"]}};
}

Json to_json(const ModelCard& card) {
  Json json = {{"format_version", kCardVersion},
               {"architecture", card.model.architecture->name},
               {"model", card.model.settings.json()}};
  json.update(to_json(static_cast<const Card&>(card)));
  json["held_out_from"] = card.held_out_from;
  return json;
}

std::vector<Category> numbered(const std::vector<std::string>& names) {
  std::vector<Category> classes;
  classes.reserve(names.size());
  for (const std::string& name : names) classes.push_back({std::ssize(classes), name});
  return classes;
}

}  // namespace detr
