#include "detr/weights/model_card.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "data/base/messages.h"
#include "detr/config/settings.h"

namespace detr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(AxialOptions, width, heads, decoder_layers, stem_channels,
                                                  branch_channels, spot_queries, stem, word_features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Preprocessing, text_height, x_scale, y_scale, min_width, max_width,
                                                  min_height, max_height)

namespace {

constexpr int kFormatVersion = 1;

Category read_class(const Settings& settings) {
  const Json& id = settings.value("id");
  if (!id.is_number_integer() && !id.is_string()) settings.refuse("id", "a whole number or a string");
  return {id.is_string() ? Id(id.get<std::string>()) : Id(id.get<int64_t>()), settings.text("name")};
}

}  // namespace

ModelCard read_model_card(const fs::path& file) {
  const Json json = read_json_object(file);
  const Settings settings(json, file.string());
  if (!json.contains("format_version")) {
    throw InputError("{}: there is no \"format_version\", so this is not a model that `detr train` saved.",
                     file.string());
  }
  if (const int version = settings.integer("format_version", 1, INT_MAX); version > kFormatVersion) {
    throw InputError("{}: the model has format version {}, and this program reads up to {}.\nUpdate detr-cpp.",
                     file.string(), version, kFormatVersion);
  }
  std::ignore = settings.choice("architecture", {"axial"});
  ModelCard card{.model = read_axial_options(settings.section("model")),
                 .preprocessing = read_preprocessing(settings.section("preprocessing"))};
  for (const Settings& entry : settings.sections("classes")) card.classes.push_back(read_class(entry));
  for (const Json& entry : settings.value("held_out_from")) {
    if (!entry.is_string()) settings.refuse("held_out_from", "a list of strings");
    card.held_out_from.push_back(entry.get<std::string>());
  }
  return card;
}

void write_model_card(const fs::path& file, const ModelCard& card) {
  Json classes = Json::array();
  for (const Category& category : card.classes) {
    classes.push_back({{"id", Json::parse(to_json_text(category.id))}, {"name", category.name}});
  }
  const Json json = {
      {"format_version", kFormatVersion},    {"architecture", "axial"}, {"model", card.model},
      {"preprocessing", card.preprocessing}, {"classes", classes},      {"held_out_from", card.held_out_from}};
  write_file(file, json_text(json, 2) + '\n', /*durable=*/true);
}

}  // namespace detr
