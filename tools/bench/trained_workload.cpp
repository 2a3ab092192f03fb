#include "base/messages.h"
#include "base/temporary_folder.h"
#include "data/annotations/load.h"
#include "data/batching/loader.h"
#include "data/data.h"
#include "detr/process.h"
#include "detr/train/schedule.h"
#include "detr/train/step.h"
#include "detr/zoo/hub/hub.h"
#include "detr/zoo/recipes.h"
#include "tools/bench/matcher_bench.h"

namespace detr::bench {
namespace {

// Enough for queries to crowd round their targets, which is what makes real costs hard.
constexpr int64_t kSteps = 150;
constexpr int64_t kTables = 400;

Model train_briefly(const Dataset& dataset, const std::string& device) {
  note("No --model: training one for {} steps.", kSteps);
  const Recipe recipe = load_recipe("table");
  Model model({recipe.model, recipe.preprocessing, dataset.categories}, 0, device);
  Loader loader(dataset, {recipe.train.batch_size, 0, 1, recipe.preprocessing, recipe.augmentation});
  Stepper stepper(model, recipe);
  for (int64_t step = 0; step < kSteps; ++step) {
    stepper.step(loader.next(), learning_rate(recipe.optimizer, step, fraction_done({kSteps}, {step})));
  }
  return model;
}

// Gives the objects the model's class numbers, and drops those of classes that it lacks.
void relabel(Dataset& dataset, const std::vector<Category>& classes) {
  for (Sample& sample : dataset.samples) {
    for (Object& object : sample.objects) object.category = find_category(classes, dataset.categories[object.category]);
    std::erase_if(sample.objects, [](const Object& object) { return object.category < 0; });
  }
}

}  // namespace

TrainedWorkload prepare_trained_workload(const MatcherRequest& request) {
  const TemporaryFolder rendered;
  const fs::path path = request.data.empty() ? rendered / "tables" : request.data;
  if (request.data.empty()) write_synthetic_tables({.out = path, .count = kTables, .threads = thread_count()});
  Dataset dataset = load_dataset(path, {.threads = thread_count()});
  require_images(dataset, path);

  TrainedWorkload workload{request.model.empty() ? train_briefly(dataset, request.device)
                                                 : Model::load(locate_model(request.model), request.device)};
  const ModelCard& card = workload.model.card();
  relabel(dataset, card.classes);
  LoaderOptions options{.seed = 1, .workers = 1, .preprocessing = card.preprocessing};
  for (const int64_t size : request.batches.empty() ? std::vector<int64_t>{1, 2, 4, 8, 32} : request.batches) {
    options.batch_size = static_cast<int>(size);
    workload.batches.push_back(Loader(dataset, options).next());
  }
  return workload;
}

}  // namespace detr::bench
