#include "detr/train/first_state.h"

#include <algorithm>
#include <climits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "detr/config/defaults.h"
#include "detr/runtime/process.h"
#include "detr/train/run_folder.h"
#include "detr/train/validation.h"
#include "detr/zoo/fine_tuning.h"
#include "detr/zoo/recipes.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

// DETR's authors trained on 118,000 images, from an ImageNet backbone.
constexpr size_t kFewestFromScratch = 100000;

// Epochs are counted in images, since a resumed run may have another number of processes.
Budget budget_of(const TrainRequest& request, const TrainingData& data, const RunState& so_far) {
  if (request.asked.minutes > 0) return {.seconds = 60 * request.asked.minutes};
  if (request.asked.steps > 0) return {.steps = request.asked.steps};
  const int64_t epochs = request.asked.epochs > 0 ? request.asked.epochs : request.recipe.train.epochs;
  const int64_t images_left = std::max<int64_t>((epochs * std::ssize(data.train.samples)) - so_far.images_seen, 0);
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

// The checkpoint may be older than the model beside it, which a worse one must not replace.
void adopt_stored_best(RunState& state, const TrainRequest& request, const std::string& record) {
  if (record.empty()) return;
  BestModel best = decode_best(record, (request.asked.out / kBestRecord).string());
  const auto rank = [&](const BestModel& model) {
    return std::pair(merit(model.scores, request.recipe.train), model.step);
  };
  if (state.best.step == 0 || rank(best) > rank(state.best)) state.best = std::move(best);
}

RunState stored_state(const StoredRun& stored, const std::string& folder) {
  const auto& tensors = stored.checkpoint.tensors;
  RunState state = decode_state(tensors.contains(kStateTensor) ? tensors.at(kStateTensor).bytes : "{}", folder);
  state.identity.recipe = current_form_of_recipe(state.identity.recipe, folder);
  return state;
}

}  // namespace

TrainRequest with_batch_sized(TrainRequest request, const TrainingData& data, const StoredRun* stored, int threads) {
  constexpr int kLargestBatch = 32;
  constexpr int kFewestStepsAnEpoch = 16;
  Recipe& recipe = request.recipe;
  if (!recipe.sizes_batch) return request;
  // Two images give a thread work of its own.
  const int64_t wanted = request.device == "cpu" ? std::min(2 * threads, kLargestBatch) : kLargestBatch;
  const int64_t most = std::ssize(data.train.samples) / request.launch.size / kFewestStepsAnEpoch;
  recipe.train.batch_size = std::max(recipe.train.batch_size, static_cast<int>(std::min(wanted, most)));
  if (stored != nullptr) {
    const Json before = Json::parse(stored_state(*stored, request.asked.out.string()).identity.recipe);
    recipe.train.batch_size =
        Settings(before, request.asked.out.string()).section("train").integer("batch_size", 1, INT_MAX);
  }
  Json json = Json::parse(recipe.json);
  json["train"]["batch_size"] = recipe.train.batch_size;
  recipe.json = json_text(json, 2) + '\n';
  return request;
}

int64_t images_a_step(const TrainRequest& request) {
  return int64_t{request.recipe.train.batch_size} * request.recipe.train.accumulate * request.launch.size;
}

Model first_model(const TrainRequest& request, const TrainingData& data, bool resumed) {
  const Recipe& recipe = request.recipe;
  const std::vector<Category>& classes = data.train.categories;
  Model model({fitted_to(recipe.model, classes), recipe.preprocessing, classes, data.held_out_from}, request.asked.seed,
              request.device);
  if (resumed) return model;
  warn_of_idle_backbone_rate(model, recipe);
  if (!request.init.empty()) {
    start_from(request.init, model);
  } else if (!recipe.model.traits.pretrained.empty() && data.train.samples.size() < kFewestFromScratch) {
    warn(
        "from random weights this model learns next to nothing from {} images.\nAdd --init, such as --init {}; or, "
        "for tables, use --config table, which learns in minutes.",
        data.train.samples.size(), recipe.model.traits.pretrained);
  }
  return model;
}

RunState first_state(const TrainRequest& request, const TrainingData& data, const StoredRun* stored) {
  RunIdentity identity{request.recipe.json, request.asked.seed, {}, fingerprint(data.val), checksum_of(data),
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
