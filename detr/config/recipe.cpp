#include "detr/config/recipe.h"

#include <fmt/ranges.h>

#include <climits>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/messages.h"
#include "base/settings.h"
#include "detr/config/registry.h"
#include "detr/models/detr/tatr_config.h"

namespace detr {
namespace {

const std::map<std::string, std::string_view>& builtin_recipes() {
  static const std::map<std::string, std::string_view> recipes = {
#include "builtin_recipes.inc"
  };
  return recipes;
}

Json defaults_of(const std::string& architecture) {
  const RegisteredModel* custom = registered_models().find(architecture);
  if (custom == nullptr && architecture != "detr") return Json::parse(builtin_recipes().at("table"));
  Json recipe = Json::parse(builtin_recipes().at("tatr-structure"));
  if (custom == nullptr) return recipe;
  recipe["architecture"] = architecture;
  recipe["model"] = custom->defaults.settings;
  recipe["loss"]["auxiliary"] = true;
  return recipe;
}

Json read_recipe_json(const std::string& name_or_file) {
  if (registered_models().find(name_or_file) != nullptr) return defaults_of(name_or_file);
  const auto& builtin = builtin_recipes();
  const bool built_in = builtin.contains(name_or_file);
  std::error_code ignored;
  if (!built_in && !fs::exists(name_or_file, ignored)) {
    throw InputError("--config {}: there is no such file or built-in recipe. The built-in ones are: {}.", name_or_file,
                     fmt::join(std::views::keys(builtin), ", "));
  }
  const Json file = built_in ? Json::parse(builtin.at(name_or_file)) : read_json_object(name_or_file);
  if (is_tatr_config(file)) {
    const Settings theirs(file, name_or_file);
    const bool detection =
        theirs.value("num_classes") == 2 || (!file.contains("num_classes") && theirs.value("num_queries") == 15);
    Json recipe = read_recipe_json(detection ? "tatr-detection" : "tatr-structure");
    apply_tatr_config(recipe, file, name_or_file);
    return recipe;
  }
  const Settings settings(file, name_or_file);
  Json recipe = defaults_of(file.contains("architecture") ? settings.choice("architecture", registered_models().names())
                                                          : "axial");
  override_settings(recipe, file, name_or_file);
  return recipe;
}

std::vector<std::array<int, 2>> read_margins(const Settings& settings, const std::string& key) {
  const auto is_margin = [](const Json& item) { return item.is_number_unsigned() && item <= 10000; };
  const auto is_pair = [&](const Json& item) {
    return item.is_array() && item.size() == 2 && std::ranges::all_of(item, is_margin);
  };
  const Json& list = settings.value(key);
  if (!list.is_array() || list.empty() || !std::ranges::all_of(list, is_pair)) {
    settings.refuse(key, "a list of [x, y] margins in pixels, such as [[10, 10]]");
  }
  return list.get<std::vector<std::array<int, 2>>>();
}

Augmentation read_colour_augmentation(const Settings& settings) {
  const double least_scale = settings.number("min_scale", 0.1, 2);
  return Augmentation{.flip = settings.number("flip", 0, 1),
                      .object_crop = settings.number("object_crop", 0, 1),
                      .object_margins = read_margins(settings, "object_margins"),
                      .edge_crop = settings.number("edge_crop", 0, 0.4),
                      .zoom_crop = settings.number("zoom_crop", 0, 1),
                      .min_scale = least_scale,
                      .max_scale = settings.number("max_scale", least_scale, 2),
                      .erase = settings.number("erase", 0, 1)};
}

Augmentation read_grey_augmentation(const Settings& settings) {
  const double least_stretch = settings.number("min_y_stretch", 0.1, 10);
  return Augmentation{.crop_margins = settings.number("crop_margins", 0, 1),
                      .tight_crop = settings.number("tight_crop", 0, 1),
                      .min_y_stretch = least_stretch,
                      .max_y_stretch = settings.number("max_y_stretch", least_stretch, 10),
                      .contrast = settings.number("contrast", 0, 0.9),
                      .drop_words = settings.number("drop_words", 0, 1),
                      .x_stretch = settings.number("x_stretch", 0, 0.9),
                      .warp_columns = settings.number("warp_columns", 0, 0.9),
                      .shuffle_rows = settings.number("shuffle_rows", 0, 1),
                      .pad = settings.number("pad", 0, 1),
                      .scan = settings.number("scan", 0, 1)};
}

LossOptions read_loss(const Settings& settings, const ModelOptions& model) {
  const auto weight = [&](const std::string& key) { return static_cast<float>(settings.number(key, 0, 1e3)); };
  const CostOptions cost{.class_cost = uses_softmax(model) ? ClassCost::kSoftmax : ClassCost::kFocal,
                         .class_weight = weight("class_weight"),
                         .l1_weight = weight("l1_weight"),
                         .giou_weight = weight("giou_weight")};
  if (cost.class_weight + cost.l1_weight + cost.giou_weight == 0) {
    settings.refuse("giou_weight", "above 0 when class_weight and l1_weight are 0");
  }
  const Solver solver = settings.choice("solver", {"native", "dlib"}) == "dlib" ? Solver::kDlib : Solver::kNative;
  if (!is_axial(model)) {
    return {.cost = cost,
            .solver = solver,
            .no_object_weight = settings.number("no_object_weight", 0, 1e3),
            .auxiliary = settings.flag("auxiliary")};
  }
  return {.cost = cost,
          .solver = solver,
          .edge_weight = weight("edge_weight"),
          .fewest_targets = 8,
          .line_copies = settings.integer("line_copies", 1, 64),
          .cell_weight = weight("cell_weight")};
}

OptimizerOptions read_optimizer(const Settings& settings, bool detr) {
  OptimizerOptions options{.learning_rate = settings.number("learning_rate", 0, 1e30),
                           .beta1 = settings.number("beta1", 0, 0.999999),
                           .beta2 = settings.number("beta2", 0, 0.999999),
                           .weight_decay = settings.number("weight_decay", 0, 10),
                           .clip_norm = settings.number("clip_norm", 0, 1e6),
                           .warmup_steps = settings.integer("warmup_steps", 0, INT_MAX),
                           .decay_share = settings.number("decay_share", 0, 1)};
  if (detr) {
    options.drop_every = settings.number("drop_every", 1e-6, 1e6);
    options.drop_factor = settings.number("drop_factor", 0, 1);
    options.backbone_share = settings.number("backbone_share", 0, 1e3);
    options.decays_vectors = true;
  } else {
    options.muon_share = settings.number("muon_share", 0, 1e3);
  }
  return options;
}

TrainingPrecision read_precision(const Settings& settings) {
  const std::string name = settings.choice("precision", {"auto", "fp32", "bf16"});
  if (name == "auto") return TrainingPrecision::kAuto;
  return name == "bf16" ? TrainingPrecision::kBFloat16 : TrainingPrecision::kFloat;
}

TrainOptions read_train(const Settings& settings, bool detr) {
  return {.batch_size = settings.integer("batch_size", 1, 4096),
          .epochs = settings.integer("epochs", 1, 1000000),
          .log_every = settings.integer("log_every", 1, 1000000),
          .validate_every = settings.number("validate_every", 0, 1e9),
          .max_validation_images = settings.integer("max_validation_images", 1, INT_MAX),
          .cuda_graphs = settings.flag("cuda_graphs"),
          .keep_best = settings.choice("keep_best", {"ap", "grits", "exact"}),
          .precision = detr ? read_precision(settings) : TrainingPrecision::kFloat,
          .accumulate = settings.integer("accumulate", 1, 4096),
          .average = settings.number("average", 0, 1),
          .patience = settings.integer("patience", 0, INT_MAX),
          .checkpoint_minutes = settings.number("checkpoint_minutes", 0, 1e6),
          .rank_timeout = settings.number("rank_timeout", 1, 1e6)};
}

}  // namespace

bool is_builtin_recipe(const std::string& name) { return builtin_recipes().contains(name); }

Recipe load_recipe(const std::string& name_or_file, const std::vector<std::string>& assignments) {
  Json json = read_recipe_json(name_or_file);
  const std::string architecture = json["architecture"];
  for (const std::string& assignment : assignments) override_settings(json, parse_assignment(assignment), "--set");
  const Settings settings(json, "--config " + name_or_file + (assignments.empty() ? "" : " with --set"));
  std::ignore = settings.choice("architecture", {architecture});
  const ModelOptions model = read_model_options(settings);
  const bool detr = !is_axial(model);
  return {.model = model,
          .preprocessing = read_preprocessing(settings),
          .augmentation = (detr ? read_colour_augmentation : read_grey_augmentation)(settings.section("augmentation")),
          .loss = read_loss(settings.section("loss"), model),
          .optimizer = read_optimizer(settings.section("optimizer"), detr),
          .train = read_train(settings.section("train"), detr),
          .json = json_text(json, 2) + '\n'};
}

}  // namespace detr
