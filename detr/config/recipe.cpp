#include "detr/config/recipe.h"

#include <algorithm>
#include <climits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "detr/config/defaults.h"
#include "predict/preprocessing.h"

namespace detr {
namespace {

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

Augmentation read_augmentation(const Settings& settings) {
  const double least_stretch = settings.number("min_y_stretch", 0.1, 10);
  const double least_scale = settings.number("min_scale", 0.1, 2);
  return {.crop_margins = settings.number("crop_margins", 0, 1),
          .tight_crop = settings.number("tight_crop", 0, 1),
          .min_y_stretch = least_stretch,
          .max_y_stretch = settings.number("max_y_stretch", least_stretch, 10),
          .contrast = settings.number("contrast", 0, 0.9),
          .drop_words = settings.number("drop_words", 0, 1),
          .x_stretch = settings.number("x_stretch", 0, 0.9),
          .warp_columns = settings.number("warp_columns", 0, 0.9),
          .shuffle_rows = settings.number("shuffle_rows", 0, 1),
          .pad = settings.number("pad", 0, 1),
          .scan = settings.number("scan", 0, 1),
          .flip = settings.number("flip", 0, 1),
          .object_crop = settings.number("object_crop", 0, 1),
          .object_margins = read_margins(settings, "object_margins"),
          .edge_crop = settings.number("edge_crop", 0, 0.4),
          .zoom_crop = settings.number("zoom_crop", 0, 1),
          .min_scale = least_scale,
          .max_scale = settings.number("max_scale", least_scale, 2),
          .erase = settings.number("erase", 0, 1),
          .colour = settings.number("colour", 0, 1),
          .zoom_out = settings.number("zoom_out", 0, 1),
          .iou_crop = settings.number("iou_crop", 0, 1),
          .mosaic = settings.number("mosaic", 0, 1),
          .calm_fraction = settings.number("calm_fraction", 0, 1),
          .tile = settings.integer("tile", 0, 1 << 20),
          .echoes = settings.integer("echoes", 1, 64)};
}

LossOptions read_loss(const Settings& settings, const ModelOptions& model) {
  const auto weight = [&](const std::string& key) { return static_cast<float>(settings.number(key, 0, 1e3)); };
  const CostOptions cost{.class_cost = model.traits.class_cost,
                         .class_weight = weight("class_weight"),
                         .l1_weight = weight("l1_weight"),
                         .giou_weight = weight("giou_weight")};
  if (cost.class_weight + cost.l1_weight + cost.giou_weight == 0) {
    settings.refuse("giou_weight", "above 0 when class_weight and l1_weight are 0");
  }
  const Solver solver = settings.choice("solver", {"native", "dlib"}) == "dlib" ? Solver::kDlib : Solver::kNative;
  LossOptions options{.cost = cost, .solver = solver};
  // A recipe leaves these out if its criterion has no use for them.
  if (settings.json().contains("no_object_weight"))
    options.no_object_weight = settings.number("no_object_weight", 0, 1e3);
  if (settings.json().contains("auxiliary")) options.auxiliary = settings.flag("auxiliary");
  return options;
}

OptimizerOptions read_optimizer(const Settings& settings) {
  return {.learning_rate = settings.number("learning_rate", 0, 1e30),
          .beta1 = settings.number("beta1", 0, 0.999999),
          .beta2 = settings.number("beta2", 0, 0.999999),
          .weight_decay = settings.number("weight_decay", 0, 10),
          .clip_norm = settings.number("clip_norm", 0, 1e6),
          .warmup_steps = settings.integer("warmup_steps", 0, INT_MAX),
          .decay_fraction = settings.number("decay_fraction", 0, 1),
          .drop_every = settings.number("drop_every", 1e-6, 1e6),
          .drop_factor = settings.number("drop_factor", 0, 1),
          .backbone_lr_scale = settings.number("backbone_lr_scale", 0, 1e3),
          .decay_biases_and_norms = settings.flag("decay_biases_and_norms"),
          .muon_lr_scale = settings.number("muon_lr_scale", 0, 1e3)};
}

TrainingPrecision read_precision(const Settings& settings) {
  const std::string name = settings.choice("precision", {"auto", "fp32", "bf16"});
  if (name == "auto") return TrainingPrecision::kAuto;
  return name == "bf16" ? TrainingPrecision::kBFloat16 : TrainingPrecision::kFloat;
}

TrainOptions read_train(const Settings& settings) {
  return {.batch_size = settings.integer("batch_size", 1, 4096),
          .epochs = settings.integer("epochs", 1, 1000000),
          .log_every = settings.integer("log_every", 1, 1000000),
          .validate_every = settings.number("validate_every", 0, 1e9),
          .max_validation_images = settings.integer("max_validation_images", 1, INT_MAX),
          .cuda_graphs = settings.flag("cuda_graphs"),
          .keep_best = settings.choice("keep_best", {"ap", "grits", "exact"}),
          .precision = read_precision(settings),
          .accumulate = settings.integer("accumulate", 1, 4096),
          .ema_span = settings.number("ema_span", 0, 1),
          .patience = settings.integer("patience", 0, INT_MAX),
          .checkpoint_minutes = settings.number("checkpoint_minutes", 0, 1e6),
          .rank_timeout = settings.number("rank_timeout", 1, 1e6),
          .replay = settings.number("replay", 0, 0.95),
          .init_share = settings.number("init_share", 0, 0.95)};
}

}  // namespace

Recipe read_recipe(const Settings& file, const Architecture& architecture) {
  const ModelOptions model = read_model_options(file, architecture);
  return {.model = model,
          .preprocessing = read_preprocessing(file.section("preprocessing"), architecture.images),
          .augmentation = read_augmentation(file.section("augmentation")),
          .loss = read_loss(file.section("loss"), model),
          .loss_settings = file.section("loss"),
          .optimizer = read_optimizer(file.section("optimizer")),
          .train = read_train(file.section("train")),
          .json = recipe_text(file.json())};
}

std::string recipe_text(const Json& recipe) {
  Json stored = {{"format_version", kRecipeVersion}};
  stored.update(recipe);
  return json_text(stored, 2) + '\n';
}

}  // namespace detr
