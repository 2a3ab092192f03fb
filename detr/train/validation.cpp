#include "detr/train/validation.h"

#include <cstring>

#include "detr/eval/table_scores.h"
#include "detr/runtime/process.h"

namespace detr {
namespace {

std::vector<Detection> detect_own_shard(const Model& model, const Dataset& val, Group& group) {
  Dataset shard{val.categories};
  for (size_t i = group.rank(); i < val.samples.size(); i += group.size()) shard.samples.push_back(val.samples[i]);
  std::vector<Detection> detections;
  std::array interrupted = {0.0};
  try {
    detections = detect_all(model, shard);
  } catch (const Interrupted&) {
    interrupted[0] = 1;
  }
  group.all_reduce_max(interrupted);
  if (interrupted[0] > 0) throw Interrupted();
  for (Detection& detection : detections) detection.image = (detection.image * group.size()) + group.rank();
  return detections;
}

std::vector<Detection> gather(std::vector<Detection> own, Group& group) {
  if (group.size() == 1) return own;
  std::vector<Detection> all;
  for (int rank = 0; rank < group.size(); ++rank) {
    std::string bytes;
    if (rank == group.rank()) bytes.assign(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Detection));
    group.broadcast(bytes, rank);
    const size_t first = all.size();
    all.resize(first + (bytes.size() / sizeof(Detection)));
    if (!bytes.empty()) std::memcpy(&all[first], bytes.data(), bytes.size());
  }
  return all;
}

}  // namespace

Validation validate(const Model& model, const Dataset& val, const Recipe& recipe, Group& group) {
  Validation result{gather(detect_own_shard(model, val, group), group)};
  result.scores = score(val, result.detections);
  if (recipe.train.keep_best != "ap") {
    result.scores.grits = score_tables(val, result.detections, recipe.model.traits.threshold, thread_count());
  }
  return result;
}

std::pair<double, double> merit(const Scores& scores, const TrainOptions& options) {
  if (scores.grits.empty()) return {scores.metrics.ap(), 0};
  const GritsGroup& all = scores.grits[0];
  return {options.keep_best == "exact" ? all.exact : all.con, all.con};
}

}  // namespace detr
