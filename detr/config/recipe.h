// Everything that a file of configs/ sets. docs/configuration.md describes each key.
#pragma once

#include <string>
#include <vector>

#include "data/options.h"
#include "matcher/options.h"

namespace detr {

class Settings;

struct AxialOptions {
  int width, heads, decoder_layers, stem_channels, branch_channels, spot_queries;
  std::string stem;   // "patches" or "pool"
  int word_features;  // 0: no word encoder
};

// The matcher and the loss share their weights, so that they cannot pull apart.
struct LossOptions {
  CostOptions cost;
  Solver solver = Solver::kNative;
  double no_object_weight = 0.1;  // of the softmax loss
  double edge_weight = 0;
  int fewest_targets = 1;  // a batch with fewer is normalised as if it had this many
  int line_copies = 1, spot_copies = 1;
  double spot_weight = 1;
};

struct OptimizerOptions {
  double learning_rate, beta1, beta2, weight_decay, clip_norm;
  int warmup_steps;
  double decay_share;
};

struct TrainOptions {
  int batch_size, epochs, log_every;
  double validate_every;
  int max_validation_images;
};

struct Recipe {
  AxialOptions model;
  Preprocessing preprocessing;
  Augmentation augmentation;
  LossOptions loss;
  OptimizerOptions optimizer;
  TrainOptions train;
  std::string json;  // all of the above, as a file that --config takes
};

// A built-in recipe or a file, which need only hold what differs from `table`, changed by "key.path=value"s.
Recipe load_recipe(const std::string& name_or_file, const std::vector<std::string>& assignments = {});

// The two sections that a saved model repeats.
AxialOptions read_axial_options(const Settings& settings);
Preprocessing read_preprocessing(const Settings& settings);

}  // namespace detr
