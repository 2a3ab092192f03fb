#include "detr/config/model_card.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "data/dataset.h"

namespace detr {

namespace {

constexpr int kFormatVersion = 1;

Category read_class(const Settings& settings) {
  const Json& id = settings.value("id");
  if (!id.is_number_integer() && !id.is_string()) settings.refuse("id", "a whole number or a string");
  return {id.is_string() ? Id(id.get<std::string>()) : Id(id.get<int64_t>()), settings.text("name")};
}

}  // namespace

void check_card_version(const Settings& card) {
  if (!card.json().contains("format_version")) {
    throw InputError("{}: there is no \"format_version\", so this is not a model that `detr train` saved.",
                     card.source());
  }
  if (const int version = card.integer("format_version", 1, INT_MAX); version > kFormatVersion) {
    throw InputError("{}: the model has format version {}, and this program reads up to {}.\nUpdate detr-cpp.",
                     card.source(), version, kFormatVersion);
  }
}

std::vector<Category> read_classes(const Settings& card) {
  std::vector<Category> classes;
  for (const Settings& entry : card.sections("classes")) classes.push_back(read_class(entry));
  require_few_classes(classes.size(), card.source());
  return classes;
}

ModelCard read_model_card(const Settings& card, const Architecture& architecture) {
  ModelCard result{read_model_options(card, architecture),
                   read_preprocessing(card.section("preprocessing"), architecture.images), read_classes(card)};
  for (const Json& entry : card.value("held_out_from")) {
    if (!entry.is_string()) card.refuse("held_out_from", "a list of strings");
    result.held_out_from.push_back(entry.get<std::string>());
  }
  return result;
}

Json card_json(const std::string& architecture, const Json& model, const Preprocessing& preprocessing,
               const std::vector<Category>& classes) {
  Json list = Json::array();
  for (const Category& category : classes) {
    list.push_back({{"id", Json::parse(to_json_text(category.id))}, {"name", category.name}});
  }
  return {{"format_version", kFormatVersion},
          {"architecture", architecture},
          {"model", model},
          {"preprocessing", preprocessing_json(preprocessing)},
          {"classes", list},
          {"held_out_from", Json::array()}};
}

Json to_json(const ModelCard& card) {
  Json json = card_json(card.model.architecture->name, card.model.settings.json(), card.preprocessing, card.classes);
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
