#include "predict/card.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/quantile.h"
#include "data/dataset.h"

namespace detr {
namespace {

Category read_class(const Settings& settings) {
  const Json& id = settings.value("id");
  if (!id.is_number_integer() && !id.is_string()) settings.refuse("id", "a whole number or a string");
  return {id.is_string() ? Id(id.get<std::string>()) : Id(id.get<int64_t>()), settings.text("name")};
}

std::vector<std::string> read_texts(const Settings& card, const std::string& key) {
  std::vector<std::string> texts;
  for (const Json& entry : card.value(key)) {
    if (!entry.is_string()) card.refuse(key, "a list of strings");
    texts.push_back(entry.get<std::string>());
  }
  return texts;
}

LearnedSizes read_learned_sizes(const Settings& sizes, size_t classes) {
  const Json& sides = sizes.value("object_sides");
  const auto is_share = [](const Json& side) { return side.is_number() && side >= 0; };
  if (!sides.is_array() || sides.size() != classes || !std::ranges::all_of(sides, is_share))
    sizes.refuse("object_sides", "a number of 0 or more for each class");
  return {sizes.integer("picture_side", 1, INT_MAX), sizes.flag("in_tiles"), sides.get<std::vector<double>>()};
}

}  // namespace

LearnedSizes sizes_in(const Dataset& dataset, int tile) {
  std::vector<double> pictures;
  std::vector<std::vector<double>> objects(dataset.categories.size());
  for (const Sample& sample : dataset.samples) {
    const double width = tile > 0 ? std::min(tile, sample.width) : sample.width;
    const double height = tile > 0 ? std::min(tile, sample.height) : sample.height;
    pictures.push_back(tile > 0 ? std::max(width, height) : std::sqrt(width * height));
    for (const Object& object : sample.objects)
      objects[object.category].push_back(std::sqrt(object.box.w * object.box.h / (width * height)));
  }
  LearnedSizes sizes{static_cast<int>(quantile(pictures, 0.5)), tile > 0};
  for (std::vector<double>& sides : objects) sizes.object_sides.push_back(std::round(1e4 * quantile(sides, 0.5)) / 1e4);
  return sizes;
}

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

std::vector<std::string> read_held_out(const Settings& card) { return read_texts(card, "held_out_from"); }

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
  Card read{by_text ? Preprocessing(read_text_scaling(section)) : read_resizing(section), read_classes(card),
            card.choice("scores", {"softmax", "sigmoid"}) == "softmax", card.number("threshold", 0.001, 1),
            card.integer("word_features", 0, INT_MAX)};
  read.fields = read_texts(card, "fields");
  if (card.has("advised_threshold")) read.advised_threshold = card.number("advised_threshold", 0, 1);
  if (card.has("learned_sizes")) read.sizes = read_learned_sizes(card.section("learned_sizes"), read.classes.size());
  return read;
}

Json to_json(const Card& card) {
  Json classes = Json::array();
  for (const Category& category : card.classes) {
    classes.push_back({{"id", Json::parse(to_json_text(category.id))}, {"name", category.name}});
  }
  Json json = {{"format_version", kCardVersion},
               {"scaling", std::holds_alternative<TextScaling>(card.preprocessing) ? "text" : "size"},
               {"preprocessing", preprocessing_json(card.preprocessing)},
               {"word_features", card.word_features},
               {"scores", card.softmax ? "softmax" : "sigmoid"},
               {"threshold", card.threshold},
               {"classes", classes}};
  if (!card.fields.empty()) json["fields"] = card.fields;
  if (card.advised_threshold > 0) json["advised_threshold"] = card.advised_threshold;
  if (const auto& [side, in_tiles, objects] = card.sizes; side > 0)
    json["learned_sizes"] = {{"picture_side", side}, {"in_tiles", in_tiles}, {"object_sides", objects}};
  return json;
}

}  // namespace detr
