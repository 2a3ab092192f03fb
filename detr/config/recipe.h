// Everything that a file of configs/ sets. docs/configuration.md describes each key.
#pragma once

#include <set>

#include "data/options.h"
#include "detr/config/model_options.h"

namespace detr {

struct OptimizerOptions {
  double learning_rate, beta1, beta2, weight_decay, clip_norm;
  int warmup_steps;
  double decay_fraction;                   // the last part of the run, over which the rate falls to 0
  double drop_every = 1, drop_factor = 1;  // after each such fraction of the run, the rate is multiplied by the factor
  double backbone_lr_scale = 1;            // 0 freezes the backbone
  bool decay_biases_and_norms = false;
  double muon_lr_scale = 0;  // for matrices; 0 leaves them to AdamW
};

enum class TrainingPrecision : uint8_t { kAuto, kFloat, kBFloat16 };

struct TrainOptions {
  int batch_size, epochs, log_every;
  double validate_every;
  int max_validation_images;
  bool cuda_graphs;
  std::string keep_best;  // "ap", "grits" or "exact"
  TrainingPrecision precision = TrainingPrecision::kFloat;
  int accumulate = 1;   // batches a step
  double ema_span = 0;  // the fraction of the run so far that the weights' EMA spans; 0 keeps none
  int patience = 0;     // validations without a better model after which the run ends; 0 never ends it
  double checkpoint_minutes = 2, rank_timeout = 600;
  double replay = 0;      // the share of training images that are rendered tables
  double init_share = 0;  // of the first weights, in the model that is scored and saved
};

struct Recipe {
  ModelOptions model;
  Preprocessing preprocessing;
  Augmentation augmentation;
  LossOptions loss;
  Settings loss_settings;  // the whole section, with the architecture's own keys
  OptimizerOptions optimizer;
  TrainOptions train;
  std::string json;                // all of the above, as a file that --config takes
  std::set<std::string> assigned;  // what --set changed, as "train.batch_size"
  bool is_builtin = false;

  // Whether nobody chose a setting, so that a run may fit it to its machine and its start.
  [[nodiscard]] bool leaves_open(const std::string& section, const std::string& key) const {
    return is_builtin && !assigned.contains(section + '.' + key);
  }
};

// From a file that holds every key.
Recipe read_recipe(const Settings& file, const Architecture& architecture);

// As it is stored, with its version.
std::string recipe_text(const Json& recipe);

}  // namespace detr
