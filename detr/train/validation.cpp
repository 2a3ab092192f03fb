#include "detr/train/validation.h"

#include "base/messages.h"
#include "base/parallel.h"
#include "base/stopwatch.h"
#include "data/annotations/index.h"
#include "data/words/words.h"
#include "detr/eval/detect.h"
#include "detr/eval/table_scores.h"
#include "detr/process.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

// Marks an image that could not be read, among the detections that the processes exchange.
constexpr int kUnreadable = -1;

std::vector<Detection> detect_own_shard(const Model& model, const Dataset& val, Group& group, bool strict) {
  Dataset shard{val.categories};
  for (size_t i = group.rank(); i < val.samples.size(); i += group.size()) shard.samples.push_back(val.samples[i]);
  std::vector<Detection> detections;
  std::vector<std::string> faults;
  std::array interrupted = {0.0};
  try {
    detections = detect_all(runner_of(model), shard, false, strict ? nullptr : &faults);
  } catch (const Interrupted&) {
    interrupted[0] = 1;
  }
  group.all_reduce_max(interrupted);
  if (interrupted[0] > 0) throw Interrupted();
  for (int i = 0; i < std::ssize(faults); ++i) {
    if (!faults[i].empty()) detections.push_back({.category = kUnreadable, .image = i});
  }
  for (Detection& detection : detections) detection.image = (detection.image * group.size()) + group.rank();
  return detections;
}

std::vector<Detection> gather(std::vector<Detection> own, Group& group) {
  if (group.size() == 1) return own;
  std::vector<Detection> all;
  for (int rank = 0; rank < group.size(); ++rank) {
    std::string bytes = rank == group.rank() ? encode_detections(own) : "";
    group.broadcast(bytes, rank);
    std::ranges::move(decode_detections(bytes), std::back_inserter(all));
  }
  return all;
}

Validation of_readable_images(const Dataset& val, std::vector<Detection> detections, bool needs_words) {
  std::vector<int> places(val.samples.size());
  for (const Detection& detection : detections) {
    if (detection.category == kUnreadable) places[detection.image] = kUnreadable;
  }
  Validation result{{val.categories}};
  std::vector<std::string> lost;
  for (size_t i = 0; i < places.size(); ++i) {
    const Sample& sample = val.samples[i];
    if (needs_words && !is_file(words_file_of(sample.path))) places[i] = kUnreadable;
    if (places[i] == kUnreadable) {
      lost.push_back(sample.path.empty() ? sample.name : sample.path);
    } else {
      places[i] = static_cast<int>(result.truth.samples.size());
      result.truth.samples.push_back(sample);
    }
  }
  if (!lost.empty()) {
    const std::string fault = fmt::format("{} of the {} validation images{} can no longer be read, such as {}",
                                          lost.size(), places.size(), needs_words ? ", or their words," : "", lost[0]);
    if (lost.size() > result.truth.samples.size()) throw InputError("{}.\nRestore them, and add --resume.", fault);
    warn("{}. The scores leave them out.", fault);
  }
  for (Detection& detection : detections) detection.image = places[detection.image];
  std::erase_if(detections, [](const Detection& detection) { return detection.image == kUnreadable; });
  result.detections = std::move(detections);
  return result;
}

}  // namespace

Validation validate(const Model& model, const Dataset& val, const JoinedSets& sets, const Recipe& recipe, Group& group,
                    bool strict) {
  const bool by_cells = recipe.train.keep_best != "ap";
  Validation result =
      of_readable_images(val, gather(detect_own_shard(model, val, group, strict), group), by_cells && !strict);
  result.scores = score(result.truth, result.detections);
  std::vector<TableOutcome> tables;
  if (by_cells) {
    const PredictTable predict = tables_from(result.truth, result.detections, recipe.model.traits.threshold);
    tables = compare_tables(result.truth, predict,
                            [](size_t count, const auto& work) { parallel_each(count, thread_count(), work); });
    result.scores.grits = group_outcomes(tables);
  }
  result.scores.sets = score_sets(result.truth, result.detections, tables, sets);
  return result;
}

double seconds_for_an_image(const Model& model, const Dataset& val, Group& group) {
  constexpr double kLongEnoughTrial = 0.25;  // in seconds
  std::vector<std::string> faults;
  const auto seconds_for = [&](size_t count) {
    const Dataset trial{val.categories, {val.samples.begin(), val.samples.begin() + static_cast<ptrdiff_t>(count)}};
    const Stopwatch watch;
    detect_all(runner_of(model), trial, false, &faults);
    return watch.seconds();
  };
  const size_t all = val.samples.size();
  seconds_for(std::min<size_t>(1, all));  // the first call also prepares the weights
  std::array seconds_each = {0.0};
  for (size_t count = std::min<size_t>(thread_count(), all);; count = std::min(4 * count, all)) {
    const double seconds = seconds_for(count);
    seconds_each[0] = seconds / static_cast<double>(count * group.size());
    if (count == all || seconds >= kLongEnoughTrial) break;
  }
  group.all_reduce_max(seconds_each);
  return seconds_each[0];
}

Model best_model_of(const fs::path& run, const Model& like, Group& group) {
  const fs::path file = run / kBestFolder / kWeightsFile;
  std::string bytes = group.rank() == 0 ? read_bytes(file) : "";
  group.broadcast(bytes, 0);
  return {Checkpoint{file, like.card(), tensors_of(index_checked_safetensors(bytes, file.string()))}, like.device()};
}

std::pair<double, double> merit(const Scores& scores, const TrainOptions& options) {
  const auto of_one = [&](double ap, const GritsGroup& grits) {
    return grits.tables == 0 ? std::pair(ap, 0.0)
                             : std::pair(options.keep_best == "exact" ? grits.exact : grits.con, grits.con);
  };
  std::pair sum(0.0, 0.0);
  double weights = 0;
  for (const SetScores& set : scores.sets) {
    if (set.ap < 0) continue;  // it has no objects
    const auto [first, second] = of_one(set.ap, set.grits);
    sum = {sum.first + (set.weight * first), sum.second + (set.weight * second)};
    weights += set.weight;
  }
  if (weights > 0) return {sum.first / weights, sum.second / weights};
  return of_one((scores.segm ? *scores.segm : scores.metrics).ap(),
                scores.grits.empty() ? GritsGroup() : scores.grits[0]);
}

}  // namespace detr
