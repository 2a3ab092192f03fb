#include "detr/config/model_card.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/settings.h"

namespace detr {

namespace {

constexpr int kFormatVersion = 1;

Category read_class(const Settings& settings) {
  const Json& id = settings.value("id");
  if (!id.is_number_integer() && !id.is_string()) settings.refuse("id", "a whole number or a string");
  return {id.is_string() ? Id(id.get<std::string>()) : Id(id.get<int64_t>()), settings.text("name")};
}

}  // namespace

ModelCard parse_model_card(const Json& json, const std::string& source) {
  const Settings settings(json, source);
  if (!json.contains("format_version")) {
    throw InputError("{}: there is no \"format_version\", so this is not a model that `detr train` saved.", source);
  }
  if (const int version = settings.integer("format_version", 1, INT_MAX); version > kFormatVersion) {
    throw InputError("{}: the model has format version {}, and this program reads up to {}.\nUpdate detr-cpp.", source,
                     version, kFormatVersion);
  }
  ModelCard card{.model = read_model_options(settings), .preprocessing = read_preprocessing(settings)};
  for (const Settings& entry : settings.sections("classes")) card.classes.push_back(read_class(entry));
  for (const Json& entry : settings.value("held_out_from")) {
    if (!entry.is_string()) settings.refuse("held_out_from", "a list of strings");
    card.held_out_from.push_back(entry.get<std::string>());
  }
  return card;
}

Json to_json(const ModelCard& card) {
  Json classes = Json::array();
  for (const Category& category : card.classes) {
    classes.push_back({{"id", Json::parse(to_json_text(category.id))}, {"name", category.name}});
  }
  Json json = {{"format_version", kFormatVersion}};
  json.update(model_sections(card.model, card.preprocessing));
  json["classes"] = classes;
  json["held_out_from"] = card.held_out_from;
  return json;
}

}  // namespace detr
