#include <cmath>
#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>

#include "base/json.h"
#include "data/annotations/adopt.h"
#include "data/batching/loader.h"
#include "data/batching/mirroring.h"
#include "data/images/draw.h"
#include "detr/api/internals.h"
#include "detr/process.h"
#include "detr/report/run_report.h"
#include "detr/runtime/devices.h"
#include "detr/runtime/warnings.h"
#include "detr/train/checkpoints.h"
#include "detr/train/trainer.h"
#include "detr/zoo/hub/hub.h"
#include "detr/zoo/layout.h"
#include "detr/zoo/recipes.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

void check(const Training& training) {
  if (training.data.empty() && training.datasets.empty()) throw InputError("train: give `data` or `datasets`.");
  if (training.out.empty()) throw InputError("train: give `out`, a folder for the run.");
  const std::array lengths = {training.minutes, static_cast<double>(training.epochs),
                              static_cast<double>(training.steps)};
  const auto is_length = [](double length) { return length >= 0 && length <= 1e12; };
  if (std::ranges::count(lengths, 0) < 2 || !std::ranges::all_of(lengths, is_length)) {
    throw InputError("train: expected at most one of minutes, epochs and steps, above 0; found {}, {} and {}.",
                     training.minutes, training.epochs, training.steps);
  }
  if (training.weights.size() > training.data.size() + training.datasets.size())
    throw InputError("train: there are more weights than data sets.");
  for (const double weight : training.weights) {
    if (std::isnan(weight) || weight < 0.01 || weight > 100)
      throw InputError("--data: expected a weight from 0.01 to 100, found {}.", weight);
  }
  if (std::ranges::find(training.terms, nullptr) != training.terms.end()) throw InputError("train: a term is null.");
}

fs::path locate_start(const Training& training, const Traits& traits) {
  if (!training.init.empty() || !traits.needs_pretrained || (training.resume && Checkpoints(training.out).exist())) {
    return locate_model(training.init);
  }
  try {
    return locate_model(traits.pretrained);
  } catch (const Error& error) {
    throw InputError(
        "{0}\nThis recipe starts from {1}. Without a network, fetch that model's config.json and model.safetensors "
        "elsewhere, put them in a folder, and add --init FOLDER.",
        error.what(), traits.pretrained);
  }
}

}  // namespace

Config::Config(const std::string& name_or_file, const std::vector<std::string>& settings)
    : recipe_(std::make_shared<Recipe>(load_recipe(name_or_file, settings))) {}

const std::string& Config::json() const { return recipe_->json; }

cv::Mat Config::draw_augmented(const Sample& sample, const std::vector<Category>& categories, uint64_t seed) const {
  const Dataset one = adopt({categories, {sample}}, BadBoxes::kRepair);
  Augmentation augmentation = recipe_->augmentation;
  if (!recipe_->assigned.contains("augmentation.flip") && !why_not_to_mirror(categories).empty()) augmentation.flip = 0;
  Batch batch = Loader(one, {.batch_size = 1,
                             .seed = seed,
                             .workers = 1,
                             .preprocessing = recipe_->preprocessing,
                             .augmentation = augmentation,
                             .mask_stride = has_masks(one) ? 1 : 0})
                    .next();
  const cv::Size size(static_cast<int>(batch.width), static_cast<int>(batch.height));
  const bool grey = batch.extents.empty();
  cv::Mat image;
  cv::cvtColor(cv::Mat(size, grey ? CV_8UC1 : CV_8UC3, batch.pixels.data()), image,
               grey ? cv::COLOR_GRAY2BGR : cv::COLOR_RGB2BGR);
  std::vector<Object> labels;
  for (int64_t i = 0; i < batch.counts[0]; ++i) {
    const double width = batch.boxes[(4 * i) + 2];
    const double height = batch.boxes[(4 * i) + 3];
    const Box box{(batch.boxes[4 * i] - (width / 2)) * size.width,
                  (batch.boxes[(4 * i) + 1] - (height / 2)) * size.height, width * size.width, height * size.height};
    labels.push_back({box, 0, static_cast<int>(batch.labels[i])});
    if (!has_masks(one)) continue;
    const cv::Mat pixels(size, CV_8UC1, batch.fields.back().bytes.data() + (i * size.area()));
    if (cv::countNonZero(pixels) > 0) labels.back().fields = {{kMaskField, mask_of_pixels(pixels)}};
  }
  return draw_detections(image, as_detections(labels), categories);
}

std::string TrainResult::json(const fs::path& run) const {
  return json_text({{"steps", steps},
                    {"images_seen", images_seen},
                    {"images_per_second", images_per_second},
                    {"seconds", seconds},
                    {"resumed_from_step", resumed_from_step},
                    {"stopped_early", stopped_early},
                    {"phase_seconds", phase_seconds},
                    {"skipped_steps", skipped_steps},
                    {"best_step", best_step},
                    {"model", (run / "model").string()},
                    {"val", Json::parse(val.json())}});
}

TrainResult train(const Training& training) {
  check(training);
  const LoggedWarnings logged;
  TrainRequest request{.asked = training, .recipe = Internals::of(training.config), .launch = find_launch()};
  if (request.launch.rank > 0) keep_quiet();
  // Built with OpenMP, OpenCV heeds the limit that set_up_process gives it only when asked for its default.
  if (std::getenv("OPENCV_FOR_THREADS_NUM") != nullptr) cv::setNumThreads(-1);
  request.recipe.loss.terms = training.terms;
  request.device = choose_device(training.device, request.launch.local_rank);
  if (reads_layout(request.recipe.model)) request.device = "cpu";
  if (const fs::path start = locate_start(training, request.recipe.model.traits); !start.empty())
    request.init = std::make_shared<const Checkpoint>(read_checkpoint(start));
  request.observer = {validation_report, write_run_report};
  return run_training(std::move(request));
}

}  // namespace detr
