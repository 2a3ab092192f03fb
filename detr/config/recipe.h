// Everything that a file of configs/ sets. docs/configuration.md describes each key.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "detr/config/model_options.h"
#include "matcher/options.h"

namespace detr {

class LossTerm;

// The matcher and the loss share their weights, so that they cannot pull apart.
struct LossOptions {
  CostOptions cost;
  Solver solver = Solver::kNative;
  double no_object_weight = 0.1;  // of the softmax loss
  double edge_weight = 0;
  int fewest_targets = 1;  // a batch with fewer is normalised as if it had this many
  int line_copies = 1;
  double cell_weight = 1;
  bool auxiliary = true;  // false trains only the last decoder layer's predictions
  std::vector<std::shared_ptr<const LossTerm>> terms;
};

struct OptimizerOptions {
  double learning_rate, beta1, beta2, weight_decay, clip_norm;
  int warmup_steps;
  double decay_share;
  double drop_every = 1, drop_factor = 1;  // after each such share of the run, the rate is multiplied by the factor
  double backbone_share = 1;               // of the learning rate; 0 freezes the backbone
  bool decays_vectors = false;             // whether biases and norms decay too
  double muon_share = 0;                   // of the learning rate, for matrices; 0 leaves them to AdamW
};

enum class TrainingPrecision : uint8_t { kAuto, kFloat, kBFloat16 };

struct TrainOptions {
  int batch_size, epochs, log_every;
  double validate_every;
  int max_validation_images;
  bool cuda_graphs;
  std::string keep_best;  // "ap", "grits" or "exact"
  TrainingPrecision precision = TrainingPrecision::kFloat;
  int accumulate = 1;  // batches a step
  double average = 0;  // the share of the run so far that the weight average spans; 0 keeps none
  int patience = 0;    // validations without a better model after which the run ends; 0 never ends it
  double checkpoint_minutes = 2, rank_timeout = 600;
};

struct Recipe {
  ModelOptions model;
  Preprocessing preprocessing;
  Augmentation augmentation;
  LossOptions loss;
  OptimizerOptions optimizer;
  TrainOptions train;
  std::string json;  // all of the above, as a file that --config takes
};

// A built-in recipe, a registered model or a file, changed by "key.path=value"s. A file need only hold what differs
// from `table`, or with another "architecture", from `tatr-structure`.
Recipe load_recipe(const std::string& name_or_file, const std::vector<std::string>& assignments = {});

}  // namespace detr
