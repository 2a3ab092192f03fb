#include "predict/card.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "data/dataset.h"

namespace detr {
namespace {

Category read_class(const Settings& settings) {
  const Json& id = settings.value("id");
  if (!id.is_number_integer() && !id.is_string()) settings.refuse("id", "a whole number or a string");
  return {id.is_string() ? Id(id.get<std::string>()) : Id(id.get<int64_t>()), settings.text("name")};
}

}  // namespace

int card_version(const Settings& card) {
  if (!card.json().contains("format_version")) {
    throw InputError("{}: there is no \"format_version\", so this is not a model that `detr train` saved.",
                     card.source());
  }
  const int version = card.integer("format_version", 1, INT_MAX);
  if (version > kCardVersion) {
    throw InputError("{}: the model has format version {}, and this program reads up to {}.\nUpdate detr-cpp.",
                     card.source(), version, kCardVersion);
  }
  return version;
}

std::vector<Category> read_classes(const Settings& card) {
  std::vector<Category> classes;
  for (const Settings& entry : card.sections("classes")) classes.push_back(read_class(entry));
  require_few_classes(classes.size(), card.source());
  return classes;
}

std::vector<std::string> read_held_out(const Settings& card) {
  std::vector<std::string> prints;
  for (const Json& entry : card.value("held_out_from")) {
    if (!entry.is_string()) card.refuse("held_out_from", "a list of strings");
    prints.push_back(entry.get<std::string>());
  }
  return prints;
}

int Card::margin() const {
  return std::visit([](const auto& kind) { return kind.margin; }, preprocessing);
}

double Card::text_height() const {
  const auto* scaling = std::get_if<TextScaling>(&preprocessing);
  return scaling != nullptr ? scaling->text_height : 0;
}

bool Card::has_one_size() const {
  const auto* scaling = std::get_if<TextScaling>(&preprocessing);
  if (scaling == nullptr) return std::get<Resizing>(preprocessing).long_side == 0;
  return scaling->min_width == scaling->max_width && scaling->min_height == scaling->max_height;
}

Card read_card(const Settings& card) {
  const Settings section = card.section("preprocessing");
  const bool by_text = card.choice("scaling", {"text", "size"}) == "text";
  return {by_text ? Preprocessing(read_text_scaling(section)) : read_resizing(section), read_classes(card),
          card.choice("scores", {"softmax", "sigmoid"}) == "softmax", card.number("threshold", 0.001, 1),
          card.integer("word_features", 0, INT_MAX)};
}

Json to_json(const Card& card) {
  Json classes = Json::array();
  for (const Category& category : card.classes) {
    classes.push_back({{"id", Json::parse(to_json_text(category.id))}, {"name", category.name}});
  }
  return {{"format_version", kCardVersion},
          {"scaling", std::holds_alternative<TextScaling>(card.preprocessing) ? "text" : "size"},
          {"preprocessing", preprocessing_json(card.preprocessing)},
          {"word_features", card.word_features},
          {"scores", card.softmax ? "softmax" : "sigmoid"},
          {"threshold", card.threshold},
          {"classes", classes}};
}

}  // namespace detr
