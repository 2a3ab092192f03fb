#include "detr/train/first_state.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/config/defaults.h"
#include "detr/process.h"
#include "detr/train/run_folder.h"
#include "detr/train/validation.h"
#include "detr/zoo/fine_tuning.h"
#include "detr/zoo/layout.h"
#include "detr/zoo/recipes.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

// DETR's authors trained on 118,000 images, from an ImageNet backbone.
constexpr int64_t kFewestFromScratch = 100000;

// Epochs are counted in images, since a resumed run may have another number of processes.
Budget budget_of(const TrainRequest& request, const TrainingData& data, const RunState& so_far) {
  if (request.asked.minutes > 0) return {.seconds = 60 * request.asked.minutes};
  if (request.asked.steps > 0) return {.steps = request.asked.steps};
  const int64_t epochs = request.asked.epochs > 0 ? request.asked.epochs : request.recipe.train.epochs;
  const int64_t images_left = std::max<int64_t>((epochs * data.images_an_epoch) - so_far.images_seen, 0);
  return {.steps = so_far.position.steps + divide_up(images_left, images_a_step(request))};
}

void warn_of_idle_backbone_rate(const Model& model, const Recipe& recipe) {
  const Architecture& architecture = *recipe.model.architecture;
  if (model.has_backbone() ||
      defaults_of(architecture)["optimizer"]["backbone_lr_scale"] == recipe.optimizer.backbone_lr_scale) {
    return;
  }
  warn("optimizer.backbone_lr_scale has no effect: the {} model has no module named \"backbone\".", architecture.name);
}

void suggest_detector(const Recipe& recipe, const std::vector<Category>& classes) {
  std::vector<std::string> of_tables(kTableClasses.begin(), kTableClasses.end());
  of_tables.emplace_back("table rotated");
  const auto is_known = [](int index) { return index >= 0; };
  if (recipe.model.architecture->images != ImageKind::kGrey ||
      std::ranges::any_of(match_categories(classes, {numbered(of_tables)}), is_known))
    return;
  note(
      "This recipe is made for tables, and sees no colour. None of these classes is a table's: for photographs, use "
      "--config detector.");
}

// The checkpoint may be older than the model beside it, which a worse one must not replace.
void adopt_stored_best(RunState& state, const TrainRequest& request, const std::string& record) {
  if (record.empty()) return;
  BestModel best = decode_best(record, (request.asked.out / kBestRecord).string());
  const auto rank = [&](const BestModel& model) {
    return std::pair(merit(model.scores, request.recipe.train), model.step);
  };
  if (!state.best.exists() || (best.step != state.best.step && rank(best) > rank(state.best)))
    state.best = std::move(best);
}

}  // namespace

RunState stored_state(const StoredRun& stored, const std::string& folder) {
  const auto& tensors = stored.checkpoint.tensors;
  RunState state = decode_state(tensors.contains(kStateTensor) ? tensors.at(kStateTensor).bytes : "{}", folder);
  state.identity.recipe = current_form_of_recipe(state.identity.recipe, folder);
  return state;
}

int64_t images_a_step(const TrainRequest& request) {
  return int64_t{request.recipe.train.batch_size} * request.recipe.train.accumulate * request.launch.size;
}

Model first_model(const TrainRequest& request, const TrainingData& data, bool resumed) {
  const Recipe& recipe = request.recipe;
  const std::vector<Category>& classes = data.train.categories;
  ModelCard card(fitted_to(recipe.model, classes), recipe.preprocessing, classes, data.held_out_from);
  // The parts of a table have tiles of their own kind.
  const bool of_photographs = std::holds_alternative<Resizing>(card.preprocessing) && !reads_layout(recipe.model) &&
                              find_category(classes, {0, "table row"}) < 0;
  if (of_photographs || recipe.augmentation.tile > 0) card.sizes = sizes_in(data.train, recipe.augmentation.tile);
  Model model(card, request.asked.seed, request.device);
  model.set_trained_on(data.trained_on);
  if (resumed) return model;
  warn_of_idle_backbone_rate(model, recipe);
  suggest_detector(recipe, classes);
  if (request.init) {
    start_from(*request.init, model);
  } else if (!recipe.model.traits.pretrained.empty() && data.distinct_images < kFewestFromScratch) {
    warn(
        "from random weights this model learns next to nothing from {} images.\nAdd --init, such as --init {}; or, "
        "for tables, use --config table, and for photographs --config detector, which learn in minutes.",
        data.distinct_images, recipe.model.traits.pretrained);
  }
  return model;
}

RunState first_state(const TrainRequest& request, const TrainingData& data, const StoredRun* stored) {
  RunIdentity identity{request.recipe.json, request.asked.seed, {}, data.validation_images, data.labels,
                       request.launch.size, thread_count()};
  for (const Category& category : data.train.categories) identity.classes.push_back(category.name);
  if (stored == nullptr) return {identity, budget_of(request, data, {})};

  const std::string folder = request.asked.out.string();
  RunState state = stored_state(*stored, folder);
  check_resumable(state.identity, identity, request.asked.out);
  if (request.asked.minutes > 0 || request.asked.epochs > 0 || request.asked.steps > 0) {
    state.budget = budget_of(request, data, state);
  } else if (const int64_t left = state.budget.steps - state.position.steps; left > 0) {
    state.budget.steps = state.position.steps + divide_up(left * state.identity.processes, identity.processes);
  }
  state.identity = identity;
  adopt_stored_best(state, request, stored->best_record);
  state.best.scores.categories = data.val.categories;
  note("Resuming {} from step {}.", folder, state.position.steps);
  return state;
}

}  // namespace detr
