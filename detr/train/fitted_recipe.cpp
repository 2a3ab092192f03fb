#include "detr/train/fitted_recipe.h"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "base/messages.h"
#include "base/random.h"
#include "data/batching/mirroring.h"
#include "data/checks/checks.h"
#include "detr/config/defaults.h"
#include "detr/eval/detect.h"
#include "detr/eval/evaluate.h"
#include "detr/process.h"
#include "detr/train/agreement.h"
#include "detr/train/fitted_size.h"
#include "detr/zoo/fine_tuning.h"
#include "detr/zoo/layout.h"
#include "detr/zoo/stored_model.h"
#include "predict/preprocessing.h"
#include "tables/grid/grid.h"

namespace detr {
namespace {

struct FittedSetting {
  std::string section, key;
  Json value;
};

// With more images than this, there is enough in them to keep what the model knew.
constexpr int64_t kMostImagesForGentleTuning = 2000;
constexpr double kHighestTuningRate = 7e-4;

int64_t batch_size_for(const TrainRequest& request, const TrainingData& data, Group& group) {
  constexpr int kLargestBatch = 32;
  constexpr int kFewestStepsAnEpoch = 16;
  std::array most_threads = {static_cast<double>(thread_count())};
  group.all_reduce_max(most_threads);
  const auto threads = static_cast<int>(most_threads[0]);
  // Two images give a thread work of its own.
  const int64_t wanted = request.device == "cpu" ? std::min(2 * threads, kLargestBatch) : kLargestBatch;
  const int64_t most = data.images_an_epoch / request.launch.size / kFewestStepsAnEpoch;
  return std::max<int64_t>(request.recipe.train.batch_size, std::min(wanted, most));
}

// A model forgets less at a lower rate, so it gets only as much as it has to learn from these images.
double rate_for_tuning(const TrainRequest& request, const Dataset& train, Group& group) {
  constexpr size_t kImagesScored = 64;
  constexpr double kApForEachUnit = 0.04;  // a unit of the rate is 0.0001
  Dataset sample{train.categories, train.samples};
  Random{0}.shuffle(sample.samples);
  std::set<Id> seen;  // a weight repeats images
  std::erase_if(sample.samples,
                [&](const Sample& one) { return seen.size() == kImagesScored || !seen.insert(one.id).second; });
  std::vector<std::string> faults;
  const Model model(*request.init, request.device);
  if (request.device != "cpu") compare_prediction_with_cpu(model);
  std::array shortfall = {1 - score(sample, detect_all(runner_of(model), sample, false, &faults)).metrics.ap()};
  group.all_reduce_max(shortfall);
  return std::clamp(std::floor(shortfall[0] / kApForEachUnit) / 1e4, 1e-4, kHighestTuningRate);
}

// docs/benchmarks.md has what these gain.
std::vector<FittedSetting> gentle_tuning(const Recipe& recipe, double rate) {
  return {{"optimizer", "learning_rate", rate},
          {"optimizer", "decay_fraction", 1.0},
          {"train", "init_share", 0.25},
          {"train", "replay", recipe.model.traits.word_features > 0 ? 0 : 0.5}};
}

// A resumed run takes the stored values, with --init or without, so for it only the keys count.
std::vector<FittedSetting> table_tuning(const TrainRequest& request, const TrainingData& data,
                                        const std::optional<ModelCard>& start, bool resumes, Group& group) {
  const Recipe& recipe = request.recipe;
  const bool tunes = start && start->model.architecture == recipe.model.architecture;
  if (!resumes && !tunes) return {};
  const bool finds_tables =
      recipe.model.settings.has("backbone") && recipe.model.settings.value("backbone") == "resnet-narrow";
  if ((reads_layout(recipe.model) || finds_tables) && (resumes || data.distinct_images <= kMostImagesForGentleTuning)) {
    return {{"optimizer", "learning_rate", 1e-4},
            {"optimizer", "weight_decay", 0.0},
            {"optimizer", "decay_fraction", 1.0},
            {"train", "init_share", 0.25}};
  }
  if (recipe.model.architecture->name != "axial" || table_parts_of(data.train.categories).empty()) return {};
  std::vector<FittedSetting> settings;
  if (resumes || data.distinct_images <= kMostImagesForGentleTuning) {
    const bool picks_rate = !resumes && recipe.leaves_open("optimizer", "learning_rate");
    settings = gentle_tuning(recipe, picks_rate ? rate_for_tuning(request, data.train, group) : 0);
  }
  // At another scale the model would be worse before its first step.
  Json scaling = preprocessing_json(tunes ? start->preprocessing : recipe.preprocessing);
  scaling.erase("margin");  // a card's, and no setting of a recipe
  for (const auto& item : scaling.items()) settings.push_back({"preprocessing", item.key(), item.value()});
  return settings;
}

// A published model comes in several sizes, and says which it is. Any model keeps the dropout that it was
// trained with. Again, for a resumed run only the keys count.
std::vector<FittedSetting> sizes_of_start(const Recipe& recipe, const std::optional<ModelCard>& start, bool resumes) {
  const bool tunes = start && start->model.architecture == recipe.model.architecture;
  if (!resumes && !tunes) return {};
  const Json own = Json::parse(recipe.json);
  const Json from = resumes ? own : to_json(*start);
  std::vector<FittedSetting> settings;
  for (const char* section : {"model", "preprocessing"}) {
    for (const auto& [key, value] : from[section].items()) {
      const bool is_taken = recipe.model.traits.sized_by_init || key.ends_with("dropout") || key.ends_with("layerdrop");
      // Whether there are masks is the recipe's to say, and rounding to int8 the run's.
      if (is_taken && own[section].contains(key) && key != "masks" && key != "int8")
        settings.push_back({section, key, value});
    }
  }
  return settings;
}

// Only where queries are chosen among proposals, so that no weight depends on how many there are.
void fit_queries(const Recipe& recipe, const Dataset& train, std::vector<FittedSetting>& settings) {
  const Traits& traits = recipe.model.traits;
  if (!traits.sized_by_init || traits.queries_setting != "model.queries" || !traits.query_embedding.empty()) return;
  auto queries = std::ranges::find(settings, "queries", &FittedSetting::key);  // those of --init
  if (queries == settings.end()) queries = settings.insert(queries, {"model", "queries", traits.queries});
  queries->value = queries_for(train, queries->value.get<size_t>());
}

// A model that is trained on keeps its size, and its tiles.
void fit_size(const Recipe& recipe, const Dataset& train, const std::optional<ModelCard>& start,
              std::vector<FittedSetting>& settings) {
  const int step = recipe.model.traits.size_step;
  if (step == 0 || !recipe.leaves_open("preprocessing", "height") || !recipe.leaves_open("preprocessing", "width"))
    return;
  if (start) {
    settings.push_back({"augmentation", "tile", start->sizes.in_tiles ? start->sizes.picture_side : 0});
    return;
  }
  const FittedSize size = size_for(train, std::get<Resizing>(recipe.preprocessing).height, step);
  settings.insert(settings.end(), {{"preprocessing", "height", size.height},
                                   {"preprocessing", "width", size.width},
                                   {"augmentation", "tile", size.tile}});
}

// Echoes and int8 are for a frozen backbone, and echoes for a CPU, which keeps its features. A short run has fewer, so
// that it sees every image.
void fit_to_frozen_backbone(const TrainRequest& request, const TrainingData& data,
                            std::vector<FittedSetting>& settings) {
  const Recipe& recipe = request.recipe;
  const bool frozen = recipe.optimizer.backbone_lr_scale == 0;
  if (recipe.model.settings.has("int8"))
    settings.push_back({"model", "int8", frozen && recipe.model.settings.flag("int8")});
  if (recipe.augmentation.echoes == 1) return;
  int64_t epochs = request.asked.steps * images_a_step(request) / data.images_an_epoch;
  if (request.asked.steps == 0) epochs = request.asked.epochs > 0 ? request.asked.epochs : recipe.train.epochs;
  const int64_t most = frozen && request.device == "cpu" ? recipe.augmentation.echoes : 1;
  settings.push_back({"augmentation", "echoes", std::clamp<int64_t>(epochs, 1, most)});
}

// A file has the flip of the recipe that it changes, whether its author thought of it or not. So only --set insists.
bool goes_without_flip(const Recipe& recipe, const std::vector<Category>& classes, const Json& resumed) {
  if (recipe.augmentation.flip == 0 || recipe.assigned.contains("augmentation.flip")) return false;
  const std::string reason = why_not_to_mirror(classes);
  if (reason.empty()) return false;
  if (resumed.is_null() || resumed.at("augmentation").at("flip") == 0) {
    note("No image is flipped, since {}.", reason);
  } else {
    warn("this run flips images, as it did from its start, although {}.\nA new run, with --init, does not.", reason);
  }
  return true;
}

}  // namespace

TrainRequest with_recipe_fitted(TrainRequest request, const TrainingData& data, const StoredRun* stored, Group& group) {
  Recipe& recipe = request.recipe;
  const auto start = request.init ? request.init->card : std::nullopt;
  request.scores_start = start && knows_every_class(*start, data.train.categories);
  const bool resumes = stored != nullptr;
  std::vector<FittedSetting> settings =
      table_tuning(request, data, request.scores_start ? start : std::nullopt, resumes, group);
  std::ranges::move(sizes_of_start(recipe, start, resumes), std::back_inserter(settings));
  fit_queries(recipe, data.train, settings);
  fit_size(recipe, data.train, start, settings);
  fit_to_frozen_backbone(request, data, settings);
  if (recipe.model.traits.splits_batches)
    settings.push_back({"train", "batch_size", batch_size_for(request, data, group)});
  std::erase_if(settings,
                [&](const FittedSetting& setting) { return !recipe.leaves_open(setting.section, setting.key); });
  const std::string folder = request.asked.out.string();
  const Json before = resumes ? Json::parse(stored_state(*stored, folder).identity.recipe) : Json();
  if (goes_without_flip(recipe, data.train.categories, before)) settings.push_back({"augmentation", "flip", 0.0});
  if (settings.empty()) return request;

  Json json = Json::parse(recipe.json);
  std::vector<std::string> changes;
  for (const auto& [section, key, value] : settings) {
    const Json& wanted = resumes ? before.at(section).at(key) : value;
    // A higher one came from --set, and may be what ruined the run.
    if (key == "learning_rate" && wanted.get<double>() > kHighestTuningRate) continue;
    if (std::exchange(json[section][key], wanted) != wanted)
      changes.push_back(fmt::format("{}.{}={}", section, key, json_text(wanted)));
  }
  if (!changes.empty()) note("For this run: {}. --set overrules that.", fmt::join(changes, ", "));
  const Recipe fitted = read_recipe({json, folder}, *recipe.model.architecture);
  std::tie(recipe.model, recipe.preprocessing, recipe.augmentation, recipe.optimizer, recipe.train, recipe.json) =
      std::tie(fitted.model, fitted.preprocessing, fitted.augmentation, fitted.optimizer, fitted.train, fitted.json);
  return request;
}

}  // namespace detr
