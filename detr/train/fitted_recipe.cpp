#include "detr/train/fitted_recipe.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"
#include "detr/config/defaults.h"
#include "detr/table/grid.h"
#include "detr/zoo/fine_tuning.h"

namespace detr {
namespace {

struct FittedSetting {
  const char *section, *key;
  Json value;
};

// With more images than this, there is enough in them to keep what the model knew.
constexpr int64_t kMostImagesForGentleTuning = 2000;

int64_t batch_size_for(const TrainRequest& request, const TrainingData& data, int threads) {
  constexpr int kLargestBatch = 32;
  constexpr int kFewestStepsAnEpoch = 16;
  // Two images give a thread work of its own.
  const int64_t wanted = request.device == "cpu" ? std::min(2 * threads, kLargestBatch) : kLargestBatch;
  const int64_t most = data.images_an_epoch / request.launch.size / kFewestStepsAnEpoch;
  return std::max<int64_t>(request.recipe.train.batch_size, std::min(wanted, most));
}

// docs/benchmarks.md has what these gain.
std::vector<FittedSetting> gentle_tuning(const Recipe& recipe) {
  return {{"optimizer", "learning_rate", 3e-4},
          {"optimizer", "decay_fraction", 1.0},
          {"train", "replay", recipe.model.traits.word_features > 0 ? 0 : 0.5}};
}

}  // namespace

TrainRequest with_recipe_fitted(TrainRequest request, const TrainingData& data, const StoredRun* stored, int threads) {
  Recipe& recipe = request.recipe;
  request.scores_start = !request.init.empty() && knows_classes(request.init, data.train.categories);
  std::vector<FittedSetting> settings;
  if (request.scores_start && recipe.model.architecture->name == "axial" &&
      !table_parts_of(data.train.categories).empty() && data.distinct_images <= kMostImagesForGentleTuning) {
    settings = gentle_tuning(recipe);
  }
  if (recipe.model.traits.splits_batches)
    settings.push_back({"train", "batch_size", batch_size_for(request, data, threads)});
  std::erase_if(settings, [&](const FittedSetting& setting) { return !recipe.leaves_open(setting.key); });
  if (settings.empty()) return request;

  const std::string folder = request.asked.out.string();
  const Json before = stored != nullptr ? Json::parse(stored_recipe(*stored, folder)) : Json();
  Json json = Json::parse(recipe.json);
  std::vector<std::string> changes;
  for (const auto& [section, key, value] : settings) {
    const Json& wanted = stored != nullptr ? before.at(section).at(key) : value;
    if (std::exchange(json[section][key], wanted) != wanted)
      changes.push_back(fmt::format("{}.{}={}", section, key, json_text(wanted)));
  }
  if (!changes.empty()) note("For this run: {}. --set overrules that.", fmt::join(changes, ", "));
  const Recipe fitted = read_recipe({json, folder}, *recipe.model.architecture);
  std::tie(recipe.optimizer, recipe.train, recipe.json) = std::tie(fitted.optimizer, fitted.train, fitted.json);
  return request;
}

}  // namespace detr
