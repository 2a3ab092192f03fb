#include "detr/train/trainer.h"

#include <algorithm>
#include <cmath>

#include "base/messages.h"
#include "base/own_process.h"
#include "data/batching/echoes.h"
#include "data/batching/photographs.h"
#include "data/batching/targets.h"
#include "detr/eval/tally.h"
#include "detr/process.h"
#include "detr/train/agreement.h"
#include "detr/train/first_state.h"
#include "detr/train/fitted_recipe.h"
#include "detr/train/lesson_loader.h"
#include "detr/train/progress.h"
#include "detr/train/replay.h"
#include "detr/train/run_folder.h"
#include "detr/train/training_data.h"
#include "detr/train/validation.h"
#include "detr/zoo/layout.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

constexpr int64_t kMostSkippedInARow = 10;

// Saving and leaving, and loading the program before its clock started.
constexpr double kSpareSeconds = 3;

// A validation set of a few images would otherwise be scored, and its model saved, every few steps.
constexpr int64_t kSmallestValidationSet = 50;

// From here on, the validation at the end is soon enough.
constexpr double kNearlyDone = 0.95;

// Of a budget of minutes, for the validations that choose the best model. It should hold this many.
constexpr double kMostForValidation = 0.1;
constexpr double kFewestValidations = 3;

// A model that is chosen on fewer images is chosen by luck.
constexpr double kSmallestSample = 200;

// Of a budget of minutes, for the scoring at its end. If that takes more, the run is late rather than untrained.
constexpr double kMostForClosing = 0.75;

// With fewer steps than this, no recipe learns much. It is said after so many seconds and steps of training,
// since the first steps are the slowest.
constexpr double kFewestUsefulSteps = 100;
constexpr double kSecondsToJudgeSpeed = 5;
constexpr int64_t kStepsToJudgeSpeed = 10;

LoaderOptions loader_options(const TrainRequest& request, int64_t images_seen, int pad_to, bool calm) {
  const Recipe& recipe = request.recipe;
  return {
      .batch_size = recipe.train.batch_size,
      .seed = request.asked.seed,
      // On a CPU an image takes a seventh as long to load as to train on, and more workers would only get in the way.
      .workers = std::max(request.device == "cpu" ? (thread_count() + 3) / 4 : thread_count() - 1, 1),
      .preprocessing = recipe.preprocessing,
      .augmentation = calm ? calmed(recipe.augmentation) : recipe.augmentation,
      .word_features = recipe.model.traits.word_features,
      .pad_to = pad_to,
      .first_batch = images_seen / recipe.train.batch_size / request.launch.size,
      .rank = request.launch.rank,
      .ranks = request.launch.size,
      .skips_bad_images = !request.asked.strict,
      .transform = request.asked.transform,
      .mask_stride = recipe.model.traits.mask_stride};
}

Model checked_on_its_device(Model model, const Recipe& recipe, const Dataset& train) {
  if (model.device() == "cpu") return model;
  compare_prediction_with_cpu(model);
  compare_step_with_cpu(model, recipe, {}, fields_of_targets(train));
  return model;
}

// Between two calls of take_step or validate, the state and the stepper are all there is to a run.
class Trainer {
 public:
  // Only the first process has a `folder`.
  Trainer(const TrainRequest& request, const TrainingData& data, Group& group, RunFolder* folder,
          const StoredRun* stored)
      : request_(request),
        recipe_(request.recipe),
        data_(data),
        group_(group),
        folder_(folder),
        state_(first_state(request, data, stored)),
        resumed_at_(state_.position),
        model_(checked_on_its_device(first_model(request, data, stored != nullptr), request.recipe, data.train)),
        stepper_(model_, recipe_, &group),
        resumed_(stored != nullptr) {
    if (stored != nullptr) stepper_.load(stored->checkpoint, request.asked.out.string());
    follow_augmentation();
  }

  TrainResult run() {
    const DeferredInterrupts deferred;
    keep_large_buffers();
    start();
    try {
      size_validation();
      if (request_.scores_start && position().steps == 0 && !state_.best.exists()) validate();
      while (true) {
        if (validation_is_due()) validate();
        if (done() >= 1 || told_to_stop_ || has_lost_patience()) break;
        if (since_saved_.seconds() >= 60 * recipe_.train.checkpoint_minutes) save();
        take_step();
      }
      score_best_on_all();
    } catch (...) {
      save_what_there_is();
      throw;
    }
    if (folder_ != nullptr) folder_->finish(state_.best);
    const bool early = done() < 1;
    if (early && !told_to_stop_)
      note("Stopping early: {} validations in a row found no better model.", state_.validations_since_best);
    if (state_.best.exists() && state_.best.step == 0 && position().steps > 0) {
      warn(
          "no step did better on the validation images than the model of --init, so that is the one kept.\nLabel more "
          "images, or lower optimizer.learning_rate.");
    }
    TrainResult result{position().steps,   state_.images_seen,  state_.skipped_steps,
                       state_.best.step,   images_per_second(), command_seconds(),
                       state_.best.scores, resumed_at_.steps,   early};
    for (size_t i = 0; i < kPhases; ++i) {
      if (state_.phases[i] > 0) result.phase_seconds.emplace(kPhaseNames[i], state_.phases[i]);
    }
    result.rank = group_.rank();
    return result;
  }

 private:
  void start() {
    if (folder_ != nullptr) {
      folder_->start(state_, stepper_, resumed_);
      // The process may have died between the checkpoint and the model.
      if (state_.best.exists() && state_.best.step == position().steps) save_best();
      tell_observer();
    }
    note("Training {:.2f}M parameters on {} images of {} classes, validating on {}; {} with {} threads{}.",
         static_cast<double>(model_.parameter_count()) / 1e6, data_.distinct_images, data_.train.categories.size(),
         data_.val.samples.size(), request_.device, thread_count(),
         group_.size() > 1 ? fmt::format(" in each of {} processes", group_.size()) : "");
  }

  // The sample is fixed once, so that the run's scores compare.
  void size_validation() {
    if (state_.budget.seconds > 0) seconds_an_image_ = seconds_for_an_image(model_, data_.val, group_);
    val_ = sample_of_validation(data_, state_.validation_sample);
    if (static_cast<double>(state_.validation_sample) < kSmallestSample) {  // an earlier release's may be one image
      score_best_on_all();
      take_sample(0);
    }
    if (state_.budget.seconds == 0 || position().steps > 0 || state_.best.exists()) return;
    const double seconds = kMostForValidation * state_.budget.seconds / kFewestValidations;
    const double count = std::max(seconds / seconds_an_image_, kSmallestSample);
    if (2 * count <= static_cast<double>(data_.val.samples.size())) {
      take_sample(static_cast<int64_t>(count));
      note(
          "Choosing the best model on {} of the {} validation images, to leave time for training. It is scored on all.",
          val_.samples.size(), data_.val.samples.size());
    }
    if (seconds_to_score(data_.val) <= state_.budget.seconds / 2) return;
    warn(
        "scoring the {} validation images will take about {:.0f} s, and --minutes {:g} leaves little or no time for "
        "that.\nGive more minutes, or lower train.max_validation_images.",
        data_.val.samples.size(), seconds_to_score(data_.val), state_.budget.seconds / 60);
  }

  // 0 is all.
  void take_sample(int64_t count) {
    if (std::exchange(state_.validation_sample, count) == count) return;
    val_ = sample_of_validation(data_, count);
    state_.validation_seconds = 0;
  }

  void warn_if_budget_is_short() {
    // A CPU may keep a frozen backbone's features, and then the first passes say nothing of the later ones' speed.
    const bool may_speed_up = request_.device == "cpu" && recipe_.optimizer.backbone_lr_scale == 0;
    const bool can_judge = done() >= 1 || (!may_speed_up && position().steps >= kStepsToJudgeSpeed &&
                                           position().training_seconds >= kSecondsToJudgeSpeed);
    if (state_.budget.seconds == 0 || !can_judge || std::exchange(judged_speed_, true)) return;
    const double steps = static_cast<double>(position().steps) / std::min(done(), 1.0);
    if (steps >= kFewestUsefulSteps) return;
    warn(
        "at {:.1f} seconds a step, --minutes {:g} gives only about {:.0f} steps, and this recipe needs {} or more to "
        "learn.\n"
        "Give more minutes or a GPU, or smaller images.",
        position().training_seconds / static_cast<double>(position().steps), state_.budget.seconds / 60, steps,
        kFewestUsefulSteps);
  }

  // A run's last part may have another.
  void follow_augmentation() {
    if (reads_layout(recipe_.model)) return;
    const double fraction = recipe_.augmentation.calm_fraction;
    const bool calm = is_calm_ || (fraction > 0 && done() >= 1 - fraction);
    if (std::exchange(is_calm_, calm) == calm && loader_) return;
    loader_.reset();
    loader_ = std::make_unique<EchoingLoader>(
        data_.train, loader_options(request_, state_.images_seen, stepper_.batch_padding(), calm));
  }

  void take_step() {
    const Stopwatch watch;
    follow_augmentation();
    Laps laps(state_.phases);
    std::vector<Batch> batches(loader_ ? recipe_.train.accumulate : 0);
    for (Batch& batch : batches) batch = loader_->next();
    laps.end(kData);

    const double rate = learning_rate(recipe_.optimizer, position().steps, done());
    const auto step = static_cast<uint64_t>(position().steps);
    whole_ = false;
    stepper_.seed((request_.asked.seed * 0x9E3779B97F4A7C15U) + (step * group_.size()) + group_.rank());
    loader_ ? stepper_.step(batches, rate) : step_on_pages(rate);
    const PhaseSeconds spent = stepper_.take_phase_seconds();
    std::ranges::transform(state_.phases, spent, state_.phases.begin(), std::plus());
    ++state_.position.steps;
    state_.images_seen += images_a_step(request_);
    uncounted_seconds_ += watch.seconds();

    // To agree, GPUs would have to wait for their steps, which they do for a report in any case.
    const bool reports = position().steps % recipe_.train.log_every == 0 || done() >= 1 ||
                         (request_.device == "cpu" && stepper_.skipped_in_a_row() >= kMostSkippedInARow);
    const bool interrupted = (reports || group_.size() == 1 || request_.device == "cpu") && agree_on_clock();
    if (reports || done() >= 1) read_report(rate);
    whole_ = true;
    if (interrupted) throw Interrupted();
    if (reports) call_back(nullptr);
    warn_if_budget_is_short();
    const double seconds_left = state_.budget.steps > 0 ? position().training_seconds * (1 - done()) / done()
                                                        : state_.budget.seconds - position().command_seconds;
    if (folder_ != nullptr) bar_.show({done(), position().steps, state_.loss, images_per_second(), seconds_left});
  }

  void step_on_pages(double rate) {
    const int64_t pages = images_a_step(request_) / group_.size();
    const int64_t own = state_.images_seen + (group_.rank() * pages);
    const auto lesson_of = [&](int64_t first, int64_t end) {
      return lesson_of_pages(data_.train, request_.asked.seed, own + first, own + end);
    };
    stepper_.step(pages, lesson_of, rate);
  }

  // All processes take the slowest one's times, and so the same learning rate. True if any was interrupted.
  bool agree_on_clock() {
    state_.position.training_seconds += std::exchange(uncounted_seconds_, 0);
    std::array numbers = {position().training_seconds, command_seconds(), closing_seconds(),
                          was_interrupted() ? 1.0 : 0.0};
    group_.all_reduce_max(numbers);
    state_.position = {position().steps, numbers[0], numbers[1], numbers[2]};
    return numbers[3] > 0;
  }

  void read_report(double rate) {
    const Stopwatch watch;  // on a GPU this waits for the steps queued
    const StepReport report = stepper_.read_report();
    uncounted_seconds_ += watch.seconds();
    state_.phases[request_.device == "cpu" ? kOptimizer : kStep] += watch.seconds();
    if (folder_ != nullptr) folder_->metrics().log_steps(position(), state_.images_seen, rate, report);
    state_.loss = report.loss;
    state_.skipped_steps += report.skipped;
    if (report.skipped_in_a_row >= kMostSkippedInARow) {
      // The step that ruined the weights had finite gradients, so a checkpoint just after it holds them.
      if (folder_ != nullptr && saved_step_ >= position().steps - report.skipped_in_a_row)
        folder_->drop_latest_checkpoint();
      throw InputError(
          "training stopped at step {}: the last {} steps gave NaN or infinity.\n{}Lower optimizer.learning_rate, and "
          "add --resume to go on from the last good checkpoint.",
          position().steps, report.skipped_in_a_row,
          state_.best.exists() ? fmt::format("The model of step {} is kept. ", state_.best.step) : "");
    }
    if (report.skipped > 0)
      warn("skipped {} of the last {} steps, which gave NaN or infinity.", report.skipped, report.steps);
  }

  // By images and not by the clock, so that a run of so many steps keeps the same model on any machine.
  [[nodiscard]] bool validation_is_due() const {
    if (position().steps == state_.validated_step) return false;
    const auto weight = static_cast<double>(std::max(std::ssize(val_.samples), kSmallestValidationSet));
    const auto images = static_cast<double>(state_.images_seen - state_.validated_images);
    return done() >= 1 || told_to_stop_ ||
           (recipe_.train.validate_every > 0 && done() < kNearlyDone &&
            images >= recipe_.train.validate_every * weight && has_time_to_validate());
  }

  // Now, and again at the end.
  [[nodiscard]] bool has_time_to_validate() const {
    return state_.budget.seconds == 0 ||
           (validations_ + 2) * seconds_to_validate() <= kMostForValidation * state_.budget.seconds;
  }

  [[nodiscard]] bool has_lost_patience() const {
    return recipe_.train.patience > 0 && state_.validations_since_best >= recipe_.train.patience;
  }

  void validate() {
    const Stopwatch watch;
    if (done() >= 1 && !state_.best.exists()) take_sample(0);  // there is no other model to compare with
    Validation found;
    stepper_.with_ema(
        [&] { found = detr::validate(model_, val_, data_.sets, recipe_, group_, request_.asked.strict); });
    const Scores& scores = found.scores;
    const auto to_beat = !state_.best.exists() ? std::pair(-2.0, 0.0) : merit(state_.best.scores, recipe_.train);
    const bool best = merit(scores, recipe_.train) >= to_beat;
    if (folder_ != nullptr) folder_->metrics().log_validation({position().steps, 0, command_seconds()}, scores);

    // A run that fell back to an older checkpoint comes to its best model's step a second time.
    const bool advanced = merit(scores, recipe_.train) > to_beat || position().steps <= state_.best.step;
    state_.validations_since_best = advanced ? 0 : state_.validations_since_best + 1;
    if (best) state_.best = {position().steps, scores, report_of(found), threshold_for(found)};
    ++validations_;
    state_.validated_step = position().steps;
    state_.validated_images = state_.images_seen;
    std::array seconds = {watch.seconds()};
    group_.all_reduce_max(seconds);
    state_.validation_seconds = seconds[0];
    state_.phases[kValidation] += watch.seconds();
    const std::string tables = scores.grits.empty() ? ""
                                                    : fmt::format(", GriTS-Con {:.3f}, {:.1f}% exact",
                                                                  scores.grits[0].con, 100 * scores.grits[0].exact);
    const std::string masks = scores.segm ? fmt::format(", of masks {:.3f}", scores.segm->ap()) : "";
    if (has_objects(found.truth)) {
      note("step {}: validation AP {:.3f}{}{}{}", position().steps, scores.metrics.ap(), masks, tables,
           best ? ", the best so far" : "");
      for (const SetScores& set : scores.sets) note("  AP {:.3f} on {}", set.ap, set.name);
    } else {
      state_.validations_since_best = 0;
      note("step {}: the validation images have no objects, so there is no AP. The latest model is kept.",
           position().steps);
    }
    // The checkpoint comes first: a model that it did not know of could be replaced by a worse one.
    save();
    if (best) save_best();
    call_back(&scores);
  }

  // A sample may choose the model, but the score that a run ends with is of all the images.
  void score_best_on_all() {
    if (state_.validation_sample == 0 || !state_.best.exists()) return;
    Laps laps(state_.phases);
    const Model best = best_model_of(request_.asked.out, model_, group_);
    const Validation found = detr::validate(best, data_.val, data_.sets, recipe_, group_, request_.asked.strict);
    const double advised = state_.best.threshold;
    state_.best = {state_.best.step, found.scores, report_of(found), threshold_for(found)};
    if (folder_ != nullptr && state_.best.threshold != advised) folder_->save_best(best, state_.best);
    take_sample(0);
    laps.end(kValidation);
    if (folder_ != nullptr) folder_->metrics().log_validation({state_.best.step, 0, command_seconds()}, found.scores);
    note("The model of step {} has AP {:.3f} on all {} validation images.", state_.best.step, found.scores.metrics.ap(),
         found.scores.images);
    save();
  }

  // A table's grid is made with the architecture's own.
  [[nodiscard]] double threshold_for(const Validation& found) const {
    const bool is_of_tables = reads_layout(recipe_.model) || find_category(data_.val.categories, {0, "table row"}) >= 0;
    return is_of_tables ? 0 : advised_threshold(found.truth, found.detections);
  }

  [[nodiscard]] std::string report_of(const Validation& found) const {
    if (folder_ == nullptr || !request_.observer.describe_best) return "";
    return request_.observer.describe_best(found.truth, found.detections, found.scores, recipe_.model.traits.threshold);
  }

  void call_back(const Scores* validation) {
    if (!request_.asked.callback) return;
    const Progress progress{position().steps, state_.images_seen, done(), state_.loss, validation};
    std::array stop = {group_.rank() == 0 && !request_.asked.callback(progress) ? 1.0 : 0.0};
    group_.all_reduce_max(stop);
    told_to_stop_ |= stop[0] > 0;
  }

  // Weights that give NaN must not take the place of a good checkpoint.
  void save() {
    since_saved_ = {};
    if (folder_ == nullptr || stepper_.skipped_in_a_row() > 0) return;
    Laps laps(state_.phases);
    folder_->save_checkpoint(state_, stepper_);
    saved_step_ = position().steps;
    tell_observer();
    laps.end(kSaving);
  }

  void tell_observer() const {
    if (request_.observer.saved) request_.observer.saved(request_.asked.out, state_);
  }

  void save_best() {
    if (folder_ != nullptr) stepper_.with_ema([&] { folder_->save_best(model_, state_.best); });
  }

  void save_what_there_is() try {
    if (folder_ == nullptr || !whole_ || position().steps == 0) return;
    save();
    stepper_.with_ema([&] {
      note("Stopped at step {}. The weights so far are in {}, and --resume goes on from here.", position().steps,
           folder_->save_unfinished(model_, state_.best).string());
    });
  } catch (const InputError& error) {
    warn("{}", error.what());
  }

  // These three go by what all processes have agreed on, with a margin.
  [[nodiscard]] double seconds_to_score(const Dataset& images) const {
    return 1.2 * seconds_an_image_ * static_cast<double>(images.samples.size());
  }
  [[nodiscard]] double seconds_to_validate() const {
    return state_.validation_seconds > 0 ? 1.2 * state_.validation_seconds : seconds_to_score(val_);
  }
  [[nodiscard]] double closing_seconds() const {
    const double on_all = state_.validation_sample > 0 ? seconds_to_score(data_.val) : 0;
    return kSpareSeconds + std::min(seconds_to_validate() + on_all, kMostForClosing * state_.budget.seconds);
  }

  [[nodiscard]] double images_per_second() const {
    return static_cast<double>(state_.images_seen) / position().training_seconds;
  }
  [[nodiscard]] double command_seconds() const { return resumed_at_.command_seconds + request_.command.seconds(); }
  [[nodiscard]] double done() const { return fraction_done(state_.budget, position()); }
  [[nodiscard]] const Position& position() const { return state_.position; }

  const TrainRequest& request_;
  const Recipe& recipe_;
  const TrainingData& data_;
  Group& group_;
  RunFolder* folder_;
  RunState state_;
  Position resumed_at_;
  Model model_;
  Stepper stepper_;
  std::unique_ptr<EchoingLoader> loader_;  // null for a layout model
  bool resumed_;

  Dataset val_;                  // those that there is time for
  double seconds_an_image_ = 0;  // of validation; only a budget of minutes measures it
  int validations_ = 0;
  bool judged_speed_ = false, is_calm_ = false;
  ProgressBar bar_;
  Stopwatch since_saved_;
  double uncounted_seconds_ = 0;  // of training, since the processes last agreed
  int64_t saved_step_ = resumed_at_.steps;
  bool told_to_stop_ = false;
  bool whole_ = true;  // false within a step
};

// What the first weights have learned from.
TrainedImages seen_before(const TrainRequest& request, const StoredRun* stored) {
  TrainedImages seen;
  if (stored == nullptr) {
    if (request.init) seen.add_encoded(request.init->trained_on, request.init->file.parent_path() / kTrainedOnFile);
  } else if (stored->checkpoint.tensors.contains(kTrainedOnTensor)) {
    seen.add_encoded(stored->checkpoint.tensors.at(kTrainedOnTensor).bytes, request.asked.out / kCheckpointFile);
  }
  return seen;
}

}  // namespace

TrainResult run_training(TrainRequest request) {
  const std::unique_ptr<Group> group = join_group(request.launch, request.device, request.recipe.train.rank_timeout);
  std::optional<RunFolder> folder;
  if (group->rank() == 0) folder.emplace(request.asked.out, request.asked.overwrite, request.asked.resume);
  const bool goes_on = request.asked.resume && !request.asked.strict && Checkpoints(request.asked.out).exist();
  TrainingData data = load_training_data(request.asked, request.recipe, goes_on);
  check_for_recipe(data, request.recipe, goes_on);

  std::string checkpoint = folder ? folder->take().value_or("") : "";
  group->broadcast(checkpoint, 0);
  StoredRun stored;
  if (!checkpoint.empty()) {
    stored = {index_checkpoint(checkpoint, request.asked.out.string()), folder ? folder->read_best_record() : ""};
    group->broadcast(stored.best_record, 0);
  }
  const StoredRun* resumed = checkpoint.empty() ? nullptr : &stored;
  record_training_images(data, seen_before(request, resumed));
  TrainRequest fitted = with_recipe_fitted(std::move(request), data, resumed, *group);
  warn_of_too_few_queries(data, fitted.recipe);
  add_replay(data, fitted.recipe.train.replay);
  Trainer trainer(fitted, data, *group, folder ? &*folder : nullptr, resumed);
  std::string().swap(checkpoint);
  fitted.init.reset();
  try {
    TrainResult result = trainer.run();
    group->leave();
    return result;
  } catch (const Interrupted&) {
    group->leave();  // waits for the first process's checkpoint
    throw;
  }
}

}  // namespace detr
