#include "detr/train/trainer.h"

#include <algorithm>
#include <cmath>

#include "data/base/messages.h"
#include "data/loader.h"
#include "detr/eval/evaluate.h"
#include "detr/eval/table_scores.h"
#include "detr/runtime.h"
#include "detr/train/progress.h"
#include "detr/train/run_folder.h"
#include "detr/train/training_data.h"
#include "detr/weights/fine_tuning.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

constexpr int64_t kMostSkippedInARow = 10;

// Saving and leaving, and loading the program before its clock started.
constexpr double kSpareSeconds = 3;

// A validation set of a few images would otherwise be scored, and its model saved, every few steps.
constexpr int64_t kSmallestValidationSet = 50;

// From here on, the validation at the end is soon enough.
constexpr double kNearlyDone = 0.95;

// DETR's authors trained on 118,000 images, from an ImageNet backbone.
constexpr size_t kFewestFromScratch = 100000;

std::string_view suggested_start(const DetrOptions& options) {
  if (!options.norm_first) return "facebook/detr-resnet-50";
  return options.queries <= 15 ? "microsoft/table-transformer-detection"
                               : "microsoft/table-transformer-structure-recognition";
}

Budget budget_of(const TrainRequest& request, const TrainingData& data) {
  if (request.minutes > 0) return {.seconds = 60 * request.minutes};
  if (request.steps > 0) return {.steps = request.steps};
  const int64_t epochs = request.epochs > 0 ? request.epochs : request.recipe.train.epochs;
  return {.steps = divide_up(epochs * std::ssize(data.train.samples), request.recipe.train.batch_size)};
}

// On a CPU an image takes a tenth as long to load as to train on, and more workers would only get in the way.
int loader_workers(const std::string& device) {
  return std::max(device == "cpu" ? thread_count() / 4 : thread_count() - 1, 1);
}

Model first_model(const TrainRequest& request, const TrainingData& data) {
  const Recipe& recipe = request.recipe;
  Model model({recipe.model, recipe.preprocessing, data.train.categories, data.held_out_from}, request.seed,
              request.device);
  if (!request.init.empty()) {
    start_from(request.init, model);
  } else if (is_detr(recipe.model) && data.train.samples.size() < kFewestFromScratch) {
    warn(
        "from random weights this model learns next to nothing from {} images.\nAdd --init, such as --init hf:{}; or, "
        "for tables, use --config table, which learns in minutes.",
        data.train.samples.size(), suggested_start(std::get<DetrOptions>(recipe.model)));
  }
  return model;
}

class Trainer {
 public:
  Trainer(const TrainRequest& request, const RunFolder& run, const TrainingData& data)
      : request_(request),
        recipe_(request.recipe),
        run_(run),
        data_(data),
        budget_(budget_of(request, data)),
        loader_(data.train,
                {recipe_.train.batch_size, request.seed, loader_workers(request.device), recipe_.preprocessing,
                 recipe_.augmentation, word_features_of(recipe_.model), batch_padding(recipe_, request.device)}),
        model_(first_model(request, data)),
        stepper_(model_, recipe_) {}

  TrainResult run() {
    note("Training {:.2f}M parameters on {} images of {} classes, validating on {}; {} with {} threads.",
         static_cast<double>(model_.parameter_count()) / 1e6, data_.train.samples.size(), data_.train.categories.size(),
         data_.val.samples.size(), request_.device, thread_count());
    defer_interrupts();
    try {
      run_.start(recipe_);
      for (bool last = false; !last;) {
        stop_if_interrupted();
        last = take_step();
        if (last || validation_is_due()) validate();
      }
    } catch (...) {
      if (position_.steps > 0 && !diverged_) {
        note("Stopped at step {}. The weights so far are in {}.", position_.steps,
             run_.save_unfinished(model_).string());
      }
      throw;
    }
    result_.steps = position_.steps;
    result_.images_per_second = images_per_second();
    result_.seconds = request_.command.seconds();
    return result_;
  }

 private:
  // True if it was the last.
  bool take_step() {
    const Stopwatch watch;
    const double rate = learning_rate(recipe_.optimizer, position_.steps, share_done(budget_, position_));
    const Batch batch = loader_.next();
    stepper_.step(batch, rate);
    ++position_.steps;
    result_.images_seen += batch.size;
    position_.training_seconds += watch.seconds();
    position_.command_seconds = request_.command.seconds();
    position_.closing_seconds = expected_validation_seconds() + kSpareSeconds;

    const double share = share_done(budget_, position_);
    if (share >= 1 || position_.steps % recipe_.train.log_every == 0) read_report(rate);
    const double seconds_left = budget_.steps > 0 ? position_.training_seconds * (1 - share) / share
                                                  : budget_.seconds - position_.command_seconds;
    bar_.show({share, position_.steps, loss_, images_per_second(), seconds_left});
    return share >= 1;
  }

  void read_report(double rate) {
    const Stopwatch watch;  // on a GPU this waits for the steps queued
    const StepReport report = stepper_.read_report();
    position_.training_seconds += watch.seconds();
    run_.log_steps(position_, result_.images_seen, rate, report);
    loss_ = report.loss;
    result_.skipped_steps += report.skipped;
    diverged_ = report.skipped_in_a_row >= kMostSkippedInARow;
    if (diverged_) {
      throw InputError(
          "training stopped at step {}: the last {} steps gave NaN or infinity.\n{}Lower optimizer.learning_rate.",
          position_.steps, report.skipped_in_a_row,
          result_.best_step > 0 ? fmt::format("The model of step {} is kept. ", result_.best_step) : "");
    }
    if (report.skipped > 0)
      warn("skipped {} of the last {} steps, which gave NaN or infinity.", report.skipped, report.steps);
  }

  // By images and not by the clock, so that a run of so many steps keeps the same model on any machine.
  [[nodiscard]] bool validation_is_due() const {
    const auto weight = static_cast<double>(std::max(std::ssize(data_.val.samples), kSmallestValidationSet));
    return recipe_.train.validate_every > 0 && share_done(budget_, position_) < kNearlyDone &&
           static_cast<double>(result_.images_seen - images_at_validation_) >= recipe_.train.validate_every * weight;
  }

  // The second breaks ties.
  [[nodiscard]] std::pair<double, double> merit(const Scores& scores) const {
    if (scores.grits.empty()) return {scores.metrics.ap(), 0};
    const GritsGroup& all = scores.grits[0];
    return {recipe_.train.keep_best == "exact" ? all.exact : all.con, all.con};
  }

  void validate() {
    const Stopwatch watch;
    const std::vector<Detection> detections = detect_all(model_, data_.val);
    Scores scores = score(data_.val, detections);
    if (recipe_.train.keep_best != "ap")
      scores.grits = score_tables(data_.val, detections, usual_threshold(recipe_.model), thread_count());
    const bool best = result_.best_step == 0 || merit(scores) >= merit(result_.val);
    if (best) {
      run_.save_best(model_);
      result_.val = scores;
      result_.best_step = position_.steps;
    }
    position_.command_seconds = request_.command.seconds();
    run_.log_validation(position_, scores);
    const std::string tables = scores.grits.empty() ? ""
                                                    : fmt::format(", GriTS-Con {:.3f}, {:.1f}% exact",
                                                                  scores.grits[0].con, 100 * scores.grits[0].exact);
    note("step {}: validation AP {:.3f}{}{}", position_.steps, scores.metrics.ap(), tables,
         best ? ", the best so far" : "");
    images_at_validation_ = result_.images_seen;
    validation_seconds_ = watch.seconds();
  }

  // Until one has been timed: a forward pass is under half of a step.
  [[nodiscard]] double expected_validation_seconds() const {
    if (validation_seconds_ > 0) return 1.2 * validation_seconds_;
    return 0.5 * static_cast<double>(data_.val.samples.size()) / images_per_second();
  }

  [[nodiscard]] double images_per_second() const {
    return static_cast<double>(result_.images_seen) / position_.training_seconds;
  }

  const TrainRequest& request_;
  const Recipe& recipe_;
  const RunFolder& run_;
  const TrainingData& data_;
  Budget budget_;
  Loader loader_;
  Model model_;
  Stepper stepper_;
  ProgressBar bar_;

  Position position_;
  TrainResult result_;
  double loss_ = NAN;
  double validation_seconds_ = 0;
  int64_t images_at_validation_ = 0;
  bool diverged_ = false;
};

}  // namespace

TrainResult train(const TrainRequest& request) {
  const RunFolder run(request.out, request.overwrite);
  const TrainingData data =
      load_training_data(request.data, request.bad_boxes, request.recipe.train.max_validation_images);
  if (word_features_of(request.recipe.model) > 0) check_words(data.train);
  if (request.recipe.train.keep_best != "ap") require_tables_with_words(data.val);
  return Trainer(request, run, data).run();
}

}  // namespace detr
