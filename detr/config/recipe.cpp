#include "detr/config/recipe.h"

#include <fmt/ranges.h>

#include <climits>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "data/base/messages.h"
#include "detr/config/settings.h"

namespace detr {
namespace {

constexpr int kLongestInputSide = 8192;

const std::map<std::string, std::string_view>& builtin_recipes() {
  static const std::map<std::string, std::string_view> recipes = {
#include "builtin_recipes.inc"
  };
  return recipes;
}

Json read_recipe_json(const std::string& name_or_file) {
  const auto& builtin = builtin_recipes();
  const bool built_in = builtin.contains(name_or_file);
  std::error_code ignored;
  if (!built_in && !fs::exists(name_or_file, ignored)) {
    throw InputError("--config {}: there is no such file or built-in recipe. The built-in ones are: {}.", name_or_file,
                     fmt::join(std::views::keys(builtin), ", "));
  }
  Json recipe = Json::parse(builtin.at("table"));
  override_settings(recipe, built_in ? Json::parse(builtin.at(name_or_file)) : read_json_object(name_or_file),
                    name_or_file);
  return recipe;
}

Augmentation read_augmentation(const Settings& settings) {
  const double least_stretch = settings.number("min_y_stretch", 0.1, 10);
  return {.crop_margins = settings.number("crop_margins", 0, 1),
          .tight_crop = settings.number("tight_crop", 0, 1),
          .min_y_stretch = least_stretch,
          .max_y_stretch = settings.number("max_y_stretch", least_stretch, 10),
          .contrast = settings.number("contrast", 0, 0.9),
          .drop_words = settings.number("drop_words", 0, 1)};
}

LossOptions read_loss(const Settings& settings) {
  const auto weight = [&](const std::string& key) { return static_cast<float>(settings.number(key, 0, 1e3)); };
  const CostOptions cost{.class_cost = ClassCost::kFocal,
                         .class_weight = weight("class_weight"),
                         .l1_weight = weight("l1_weight"),
                         .giou_weight = weight("giou_weight")};
  if (cost.class_weight + cost.l1_weight + cost.giou_weight == 0) {
    settings.refuse("giou_weight", "above 0 when class_weight and l1_weight are 0");
  }
  return {.cost = cost,
          .solver = settings.choice("solver", {"native", "dlib"}) == "dlib" ? Solver::kDlib : Solver::kNative,
          .edge_weight = weight("edge_weight"),
          .fewest_targets = 8,
          .line_copies = settings.integer("line_copies", 1, 64),
          .spot_copies = settings.integer("spot_copies", 1, 64),
          .spot_weight = weight("spot_weight")};
}

OptimizerOptions read_optimizer(const Settings& settings) {
  return {.learning_rate = settings.number("learning_rate", 0, 1e30),
          .beta1 = settings.number("beta1", 0, 0.999999),
          .beta2 = settings.number("beta2", 0, 0.999999),
          .weight_decay = settings.number("weight_decay", 0, 10),
          .clip_norm = settings.number("clip_norm", 0, 1e6),
          .warmup_steps = settings.integer("warmup_steps", 0, INT_MAX),
          .decay_share = settings.number("decay_share", 0, 1)};
}

TrainOptions read_train(const Settings& settings) {
  return {.batch_size = settings.integer("batch_size", 1, 4096),
          .epochs = settings.integer("epochs", 1, 1000000),
          .log_every = settings.integer("log_every", 1, 1000000),
          .validate_every = settings.number("validate_every", 0, 1e9),
          .max_validation_images = settings.integer("max_validation_images", 1, INT_MAX)};
}

}  // namespace

AxialOptions read_axial_options(const Settings& settings) {
  const int heads = settings.integer("heads", 1, 32);
  return {
      .width = settings.integer("width", 8 * heads, 1024, 8 * heads),
      .heads = heads,
      .decoder_layers = settings.integer("decoder_layers", 1, 12),
      .stem_channels = settings.integer("stem_channels", 4, 512),
      .branch_channels = settings.integer("branch_channels", 4, 1024),
      .spot_queries = settings.integer("spot_queries", 1, 2000),
      // A model's config.json may lack these two.
      .stem = settings.value("stem").is_null() ? "patches" : settings.choice("stem", {"patches", "pool"}),
      .word_features = settings.value("word_features").is_null() ? 0 : settings.integer("word_features", 0, 1 << 20)};
}

Preprocessing read_preprocessing(const Settings& settings) {
  // The coarsest map is a 32nd of the input's width, and a batch norm needs more than one value.
  const int min_width = settings.integer("min_width", 4 * kInputStep, kLongestInputSide, kInputStep);
  const int min_height = settings.integer("min_height", 2 * kInputStep, kLongestInputSide, kInputStep);
  return {.text_height = settings.number("text_height", 0, 100),
          .x_scale = settings.number("x_scale", 0.01, 10),
          .y_scale = settings.number("y_scale", 0.01, 10),
          .min_width = min_width,
          .max_width = settings.integer("max_width", min_width, kLongestInputSide, kInputStep),
          .min_height = min_height,
          .max_height = settings.integer("max_height", min_height, kLongestInputSide, kInputStep)};
}

Recipe load_recipe(const std::string& name_or_file, const std::vector<std::string>& assignments) {
  Json json = read_recipe_json(name_or_file);
  for (const std::string& assignment : assignments) override_settings(json, parse_assignment(assignment), "--set");
  const Settings settings(json, "--config " + name_or_file + (assignments.empty() ? "" : " with --set"));
  std::ignore = settings.choice("architecture", {"axial"});
  return {.model = read_axial_options(settings.section("model")),
          .preprocessing = read_preprocessing(settings.section("preprocessing")),
          .augmentation = read_augmentation(settings.section("augmentation")),
          .loss = read_loss(settings.section("loss")),
          .optimizer = read_optimizer(settings.section("optimizer")),
          .train = read_train(settings.section("train")),
          .json = json_text(json, 2) + '\n'};
}

}  // namespace detr
