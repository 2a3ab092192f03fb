// train_packed FILE DEVICE PROBLEMS: trains the table model on packed tables, and fails unless it learns. It
// leaves the model's predictions in the folder PROBLEMS, for `detr bench matcher --problem`.
#include <algorithm>

#include "base/messages.h"
#include "base/random.h"
#include "detr/eval/coco_metrics.h"
#include "detr/runtime/devices.h"
#include "detr/runtime/process.h"
#include "detr/train/schedule.h"
#include "detr/train/step.h"
#include "detr/zoo/recipes.h"
#include "tools/bench/matcher_problems.h"
#include "tools/gpu_check/packed_tables.h"

namespace detr::gpu_check {
namespace {

constexpr int64_t kSteps = 500;
constexpr double kLeastAp = 0.25;

std::vector<Category> classes_of(const PackedTables& tables) {
  int64_t largest = 0;
  for (const auto* batches : {&tables.train, &tables.val}) {
    for (const Batch& batch : *batches) largest = std::max(largest, std::ranges::max(batch.labels));
  }
  std::vector<Category> classes;
  for (int64_t id = 0; id <= largest; ++id) classes.push_back({id, std::to_string(id)});
  return classes;
}

// Of batches of one image each, in a frame of 1 x 1.
double average_precision(const Model& model, const std::vector<Batch>& images) {
  Dataset truth{.categories = model.card().classes};
  std::vector<Detection> detections;
  for (const Batch& image : images) {
    const InputImage input{image.pixels.data(), static_cast<int>(image.width), static_cast<int>(image.height)};
    for (Detection detection : model.detect(input, 1, 1)) {
      detection.image = static_cast<int>(truth.samples.size());
      detections.push_back(detection);
    }
    Sample sample{.id = std::ssize(truth.samples)};
    for (int64_t t = 0; t < image.counts[0]; ++t) {
      const float* box = &image.boxes[4 * t];
      sample.objects.push_back({{box[0] - (box[2] / 2), box[1] - (box[3] / 2), box[2], box[3]},
                                box[2] * box[3],
                                static_cast<int>(image.labels[t])});
    }
    truth.samples.push_back(std::move(sample));
  }
  return coco_metrics(truth, detections).ap();
}

bool learns(const fs::path& file, const std::string& device, const fs::path& problems) {
  PackedTables tables = read_packed_tables(file);
  const Recipe recipe = load_recipe("table");
  const Model model({recipe.model, recipe.preprocessing, classes_of(tables)}, 0, device);
  Stepper stepper(model, recipe);
  const Stopwatch watch;
  for (int64_t step = 0; step < kSteps; ++step) {
    const size_t place = step % tables.train.size();
    if (place == 0) Random{static_cast<uint64_t>(step)}.shuffle(tables.train);
    stepper.step(tables.train[place], learning_rate(recipe.optimizer, step, fraction_done({kSteps}, {step})));
  }
  const StepReport report = stepper.read_report();
  const double rate = static_cast<double>(kSteps * recipe.train.batch_size) / watch.seconds();

  const double ap = average_precision(model, tables.val);
  fmt::print("{} steps on {} at {:.1f} images a second, {} skipped. AP {:.3f} on {} unseen tables; {} is needed.\n",
             kSteps, device, rate, report.skipped, ap, tables.val.size(), kLeastAp);
  bench::write_problem(problems / "trained-packed.safetensors", bench::predicted_problem(model, tables.train.at(0)));
  return report.skipped == 0 && ap >= kLeastAp;
}

}  // namespace
}  // namespace detr::gpu_check

int main(int argc, char** argv) try {
  if (argc != 4) throw detr::InputError("usage: train_packed FILE DEVICE PROBLEMS");
  detr::start_runtime(0);
  return detr::gpu_check::learns(argv[1], detr::choose_device(argv[2]), argv[3]) ? 0 : 1;
} catch (const std::exception& error) {
  detr::print_message("error: ", detr::describe(error));
  return 1;
}
