// Public API: an architecture's network and criterion. Link detr::detr. architecture.h registers them.
//
// Shapes: L decoder layers, B images, Q queries, C logits, T the most targets in an image. Boxes are (cx, cy, w, h), as
// shares of the image without its padding. In evaluation mode forward is called from several threads at once, so it
// must then change nothing. Random numbers from libtorch's default generator repeat when a run is resumed.
#pragma once

#include "detr/architecture.h"
#include "detr/custom.h"

namespace detr {

class Config;
class Detector;

// A WordBatch on the device. Words that are only padding have corners of 0, and such entries a value of 0.
struct WordTensors {
  at::Tensor corners;  // [B, words, 4]
  at::Tensor indices;  // int64 [2, entries]: the rows and the columns
  at::Tensor values;   // [entries]
};

struct Inputs {
  at::Tensor images;   // uint8: RGB [B, H, W, 3], or grey [B, H, W]
  at::Tensor extents;  // int64 [B, 2]: each image's own height and width; undefined if nothing is padded
  const WordBatch* words = nullptr;
  at::ScalarType precision = at::kFloat;  // of convolutions and products
  bool auxiliary = false;                 // the earlier decoder layers' predictions are wanted too
  bool fixed_shapes = false;              // no shape may depend on a value, and nothing may wait for the device
  const Targets* targets = nullptr;       // only in training
  WordTensors recorded_words;             // in place of `words` in a recorded step, with Traits::records_words
  bool exact = false;                     // take no shortcut that rounds, such as int8
  bool comes_again = true;                // false if the run will not show these images again
};

// Colour as Images describes it. Grey becomes [B, 1, H, W] of ink: 0 for white paper, and 1 for black.
Images normalised(const Inputs& inputs);

// What L layers with the same queries predict. With one layer, L may be left out.
struct Predictions {
  at::Tensor logits;       // [L, B, Q, C]
  at::Tensor boxes;        // [L, B, Q, 4]
  bool auxiliary = false;  // trained, but no part of the answer: proposals, or denoising queries
  NamedTensors extras;     // for a criterion or a LossTerm. One that begins [B, Q] gets L, as the logits do
};

class Network : public torch::nn::Module {
 public:
  // The answer is the last layer of each set that is not auxiliary.
  virtual std::vector<Predictions> forward(const Inputs& inputs) = 0;

  // Called after tensors are loaded or moved, to work out what never trains. By default, each BackboneModule's.
  virtual void fold_constants();

  // True lets a training step be recorded as a CUDA graph: with Inputs::fixed_shapes, neither forward nor the criterion
  // reads a tensor's value, copies from the host, or does work on the host that a replay would leave out.
  [[nodiscard]] virtual bool capturable() const { return false; }

  // Parameters and buffers, which is what is saved.
  [[nodiscard]] NamedTensors state() const;
};

// One image's N detections, best first.
struct Answer {
  at::Tensor scores;  // [N]
  at::Tensor labels;  // [N] int64
  at::Tensor boxes;   // [N, 4]
};

struct Loss {
  std::string name;  // letters, digits and underscores; logged as NAME_loss
  at::Tensor value;  // a scalar, unweighted
  double weight = 1;
};

class Losses {
 public:
  // Values of one name are summed, and must have one weight.
  void add(const std::string& name, const at::Tensor& value, double weight = 1);
  // All of `other`'s values, times `scale`, with `prefix` before their names.
  void add(const Losses& other, const std::string& prefix = "", double scale = 1);
  // A step in which a matching failed is skipped.
  void add_failures(const Match& match);

  [[nodiscard]] const std::vector<Loss>& named() const { return named_; }
  [[nodiscard]] const at::Tensor& value(const std::string& name) const;
  [[nodiscard]] at::Tensor total() const;
  [[nodiscard]] const at::Tensor& failed() const { return failed_; }  // bool; undefined if nothing was matched

 private:
  std::vector<Loss> named_;
  at::Tensor failed_;
};

// A step may have several batches, parts and processes, whose losses are summed. So divide a sum over a batch by one of
// these float32 counts of the whole step, and never take a mean.
struct StepCounts {
  at::Tensor targets, images;
  at::Tensor own;         // the sum of Criterion::count
  bool one_batch = true;  // this batch is the whole step
};

// Of a step that is one batch.
StepCounts counts_of(const Targets& targets);

class Criterion {
 public:
  virtual ~Criterion() = default;

  // Logits and boxes are float32, and have L. Every call must give the same names in the same order.
  [[nodiscard]] virtual Losses losses(const std::vector<Predictions>& sets, const Targets& targets,
                                      const StepCounts& counts) const = 0;

  // float32 [N]: anything else that a loss is divided by.
  [[nodiscard]] virtual at::Tensor count(const Targets& /*targets*/) const { return {}; }
};

// A recipe's, for a training loop of your own.
std::shared_ptr<const Criterion> make_criterion(const Config& config);

// The logits [B, Q, C] and boxes [B, Q, 4] of every query, and Traits::fields, on the CPU, for a stack of
// Detector::prepare's images.
Outputs raw_outputs(const Detector& detector, const at::Tensor& images);

// What a criterion is made of. No shape depends on the data. The options' terms leave auxiliary sets alone.

// bool [B, T]: false in the padding.
at::Tensor real_targets(const Targets& targets);

// Hungarian matching of each layer, with `copies` queries for each target. `add_costs` may add to the costs [L, B, Q,
// T].
Match match_predictions(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                        int64_t copies = 1, const std::function<void(const at::Tensor& costs)>& add_costs = {});

// "label", "l1" and "giou" of the matched pairs, summed over layers, and the options' terms.
Losses matched_losses(const Predictions& predictions, const Targets& targets, const Match& match,
                      const LossOptions& options, const StepCounts& counts);

// DETR's loss: the two above. Without options.auxiliary, of the last layer alone.
Losses set_loss(const Predictions& predictions, const Targets& targets, const LossOptions& options,
                const StepCounts& counts);

}  // namespace detr
