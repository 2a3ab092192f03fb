#include "detr/config/defaults.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"

namespace detr {
namespace {

void add_missing(Json& recipe, const Json& sections) {
  for (const auto& [section, values] : sections.items()) {
    if (!recipe.contains(section)) recipe[section] = Json::object();
    if (recipe[section].is_object()) recipe[section].insert(values.begin(), values.end());
  }
}

// Unless a recipe says otherwise. A stored recipe that lacks a new or changed one needs a step in upgraded_recipe.
constexpr std::string_view kEngineDefaults = R"({
  "augmentation": {"crop_margins": 0.0, "tight_crop": 0.0, "min_y_stretch": 1.0, "max_y_stretch": 1.0,
    "contrast": 0.0, "drop_words": 0.0, "x_stretch": 0.0, "warp_columns": 0.0, "shuffle_rows": 0.0, "pad": 0.0,
    "scan": 0.0, "flip": 0.0, "object_crop": 0.0, "object_margins": [[10, 10]], "edge_crop": 0.0, "zoom_crop": 0.0,
    "min_scale": 1.0, "max_scale": 1.0, "erase": 0.0, "colour": 0.0, "zoom_out": 0.0, "iou_crop": 0.0, "mosaic": 0.0,
    "calm_fraction": 0.0, "tile": 0, "echoes": 1},
  "optimizer": {"backbone_lr_scale": 1.0, "muon_lr_scale": 0.0, "beta1": 0.9, "beta2": 0.999,
    "decay_biases_and_norms": false, "drop_every": 1.0, "drop_factor": 1.0},
  "train": {"accumulate": 1, "log_every": 20, "max_validation_images": 2000, "keep_best": "ap", "patience": 0,
    "ema_span": 0.0, "replay": 0.0, "init_share": 0.0, "checkpoint_minutes": 2.0, "rank_timeout": 600,
    "cuda_graphs": true, "precision": "auto"}})";

Json with_engine_defaults(Json recipe) {
  add_missing(recipe, Json::parse(kEngineDefaults));
  return recipe;
}

Json shared_defaults(const Architecture& architecture) {
  Json recipe = Json::parse(builtin_recipes().at("tatr-structure"));
  recipe["architecture"] = architecture.name;
  recipe["model"] = Json::object();
  recipe["loss"]["auxiliary"] = true;
  if (architecture.images == ImageKind::kGrey) {
    const Json table = Json::parse(builtin_recipes().at(kDefaultRecipe));
    for (const char* section : {"preprocessing", "augmentation"}) recipe[section] = table[section];
  }
  return with_engine_defaults(recipe);
}

// Format 1 has no "format_version". Early runs have these four names, and lack the settings that came later.
void upgrade_from_recipe_format_1(Json& file) {
  constexpr std::array<std::array<const char*, 3>, 4> kRenamed = {{{"train", "average", "ema_span"},
                                                                   {"optimizer", "backbone_share", "backbone_lr_scale"},
                                                                   {"optimizer", "muon_share", "muon_lr_scale"},
                                                                   {"optimizer", "decay_share", "decay_fraction"}}};
  constexpr std::string_view kAsItThenRan = R"({
  "augmentation": {"crop_margins": 0.0, "tight_crop": 0.0, "min_y_stretch": 1.0, "max_y_stretch": 1.0,
    "contrast": 0.0, "drop_words": 0.0, "x_stretch": 0.0, "warp_columns": 0.0, "shuffle_rows": 0.0, "pad": 0.0,
    "scan": 0.0, "flip": 0.0, "object_crop": 0.0, "object_margins": [[10, 10]], "edge_crop": 0.0, "zoom_crop": 0.0,
    "min_scale": 1.0, "max_scale": 1.0, "erase": 0.0, "colour": 0.0, "zoom_out": 0.0, "iou_crop": 0.0, "mosaic": 0.0,
    "calm_fraction": 0.0},
  "optimizer": {"backbone_lr_scale": 1.0, "muon_lr_scale": 0.0, "drop_every": 1.0, "drop_factor": 1.0},
  "train": {"replay": 0.0, "init_share": 0.0, "precision": "auto"}})";
  // A user's own file, which has fewer settings, changes today's defaults.
  const auto has = [&](const char* key) { return file.contains(Json::json_pointer(key)); };
  const bool is_early_run = file.size() == 7 && has("/train/rank_timeout") && !has("/augmentation/calm_fraction");
  for (const auto& [section, before, now] : kRenamed) {
    if (!file.contains(section) || !file[section].contains(before) || file[section].contains(now)) continue;
    const Json value = file[section][before];
    file[section].erase(before);
    file[section][now] = value;
  }
  if (!is_early_run) return;
  add_missing(file, Json::parse(kAsItThenRan));
  add_missing(file, {{"optimizer", {{"decay_biases_and_norms", file["architecture"] != "axial"}}}});
}

void upgrade_run_from_recipe_format_2(Json& file) {
  add_missing(file, {{"augmentation", {{"tile", 0}, {"echoes", 1}}}});
  const bool is_vit = file["architecture"] == "vit";
  if (!is_vit && file["architecture"] != "rfdetr") return;
  add_missing(file, {{"model", {{"masks", false}}}});
  // These change nothing without masks. With today's values, the run's first command still resumes it.
  const Json today = Json::parse(builtin_recipes().at(is_vit ? "detector" : "rfdetr-n"));
  for (const char* section : {"model", "loss"}) {
    for (const auto& [key, value] : today[section].items()) {
      if (key.starts_with("mask_") || key == "dice_weight") add_missing(file, {{section, {{key, value}}}});
    }
  }
}

}  // namespace

const std::map<std::string, std::string_view>& builtin_recipes() {
  static const std::map<std::string, std::string_view> recipes = {
#include "builtin_recipes.inc"
  };
  return recipes;
}

Json defaults_of(const Architecture& architecture) {
  const std::string source = fmt::format("the defaults of \"{}\"", architecture.name);
  const Settings own(parse_json_object(architecture.defaults, source), source);
  if (own.has("architecture")) {
    std::ignore = own.choice("architecture", {architecture.name});
    return with_engine_defaults(own.json());
  }
  Json recipe = shared_defaults(architecture);
  for (const char* open_section : {"model", "loss"}) {
    if (own.has(open_section)) recipe[open_section].update(own.section(open_section).json());
  }
  override_settings(recipe, own.json(), source);
  return recipe;
}

Json upgraded_recipe(const Settings& file) {
  const int version = file.has("format_version") ? file.integer("format_version", 1, INT_MAX) : 1;
  if (version > kRecipeVersion) {
    throw InputError("{}: the recipe has format {}, and this program knows up to {}.\nUse a newer release.",
                     file.source(), version, kRecipeVersion);
  }
  Json json = file.json();
  json.erase("format_version");
  if (version == 1) upgrade_from_recipe_format_1(json);
  if (json.size() != 7 || !json.contains(Json::json_pointer("/train/rank_timeout"))) return json;  // a user's own
  if (version <= 2) upgrade_run_from_recipe_format_2(json);
  return with_later_model_settings(json);
}

Json with_later_model_settings(Json stored) {
  if (stored.value("architecture", Json()) == "vit") {
    add_missing(stored,
                {{"model",
                  {{"ensemble", 1}, {"repeat_iou", 1.0}, {"feature_norm", false}, {"int8", false}, {"masks", false}}}});
  }
  return stored;
}

}  // namespace detr
