// Public API: the record that tells the trainer all it needs to know of a detector. Link detr::detr.
// network.h has the types that hold tensors, and docs/architecture.md explains how the parts fit together.
//
// Fill structs by name: later releases may add members at the end. A function that is left empty takes its default.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "base/error.h"
#include "base/settings.h"
#include "data/types.h"
#include "matcher/options.h"

namespace at {
class Tensor;
}

namespace detr {

class Criterion;
class LossTerm;
class Network;
struct Answer;
struct Predictions;

using NamedTensors = std::map<std::string, at::Tensor>;

// How images are prepared and batched, and so which keys the "preprocessing" section has.
enum class ImageKind : uint8_t {
  kColour,  // DETR's: RGB, resized without stretching, and padded to the batch's size
  kGrey,    // for documents: scaled by the size of the text, and stretched to the batch's size
};

// What follows from a model's settings.
struct Traits {
  // kSoftmax: DETR's cross-entropy, and one more logit, the last, for "no object".
  // kFocal: a logit a class, trained towards the box's IoU.
  ClassCost class_cost = ClassCost::kSoftmax;
  double threshold = 0.5;    // the score from which a detection counts in tables and reports
  bool clips_boxes = false;  // to the image

  int64_t queries = 0;                                    // 0 if the number depends on the image
  std::string queries_setting = "its number of queries";  // what to raise when an image has more objects
  int word_features = 0;                                  // the columns that words are hashed into; 0 reads no words

  bool prefers_bfloat16 = false;  // train.precision=auto then means bf16 on a GPU that has it
  bool casts_itself = false;      // forward heeds Inputs::precision; otherwise it runs under autocast
  // On the CPU, threads may train on parts of a batch at once. Then forward must draw no random numbers, and only one
  // thread may change a buffer.
  bool splits_batches = false;

  // For --init. Layers with a row for each logit, which are matched by class name; and a tensor with a row for each
  // query, of which as many are kept as fit.
  std::vector<std::string> class_layers;
  std::string query_embedding;
  std::string pretrained;         // for a model that learns little from random weights, the --init to suggest
  bool needs_pretrained = false;  // without --init, a run starts from `pretrained`
  // A built-in recipe takes the settings and the preprocessing of a model of its architecture that --init names.
  bool sized_by_init = false;
  bool records_words = false;  // forward heeds Inputs::recorded_words, so that a step with words can be a CUDA graph
  bool takes_unit_pixels = false;  // its colour images are bytes / 255, and not what `normalised` gives

  // The extras that a Detection gets. In evaluation each has a number [L, B, Q], but kMaskField has logits
  // [L, B, Q, h, w] over the whole image.
  std::vector<std::string> fields;
  int mask_stride = 0;  // the input's pixels to each side of a cell of the targets' masks; 0 reads no masks
  int size_step = 0;    // if above 0, a built-in recipe fits its one size to the data, in multiples of this
};

// The keys of the "loss" section that every recipe has. The matcher and the loss share their weights, so that they
// cannot pull apart.
struct LossOptions {
  CostOptions cost;
  Solver solver = Solver::kNative;
  double no_object_weight = 0.1;                       // of the softmax loss
  bool auxiliary = true;                               // false trains only the last decoder layer's predictions
  std::vector<std::shared_ptr<const LossTerm>> terms;  // Training::terms
};

// A file of weights that another program wrote.
struct PublishedWeights {
  std::filesystem::path file;
  const NamedTensors* tensors;  // under the file's names
  Settings arguments;           // "dilation" and "heads", if a training script saved them beside the tensors
  bool in_hub_folder;           // a Hugging Face config.json lies beside the file
};

// Between an architecture and other programs' files. A card is a model folder's config.json: docs/formats.md.
struct Converter {
  std::vector<std::string> hub_types;  // the values of "model_type" that it reads

  // These three go together. card_of gives null for a backbone alone, whose tensors' names then begin "backbone.".
  std::function<bool(const NamedTensors& published)> recognises;
  std::function<NamedTensors(const NamedTensors& published)> with_own_names;
  std::function<Json(const PublishedWeights& weights)> card_of;

  // So do these two.
  std::function<bool(const Settings& model)> exports;
  std::function<void(const std::filesystem::path& folder, const Settings& card, const NamedTensors& own)> export_to_hub;

  // A whole recipe from another program's configuration, or null if the file is none.
  using BuiltinRecipe = std::function<Json(const std::string& name)>;
  std::function<Json(const Settings& file, const BuiltinRecipe& builtin)> recipe_of;
};

struct Architecture {
  // Serves as a Config's name, and as a file's "architecture".
  std::string name;
  ImageKind images = ImageKind::kColour;

  // JSON: what differs from the recipe tatr-structure, but with loss.auxiliary on, and for grey images the
  // preprocessing and augmentation of `table`. "model" holds all of your settings, and "loss" may add some.
  // If there is an "architecture", it is a whole recipe instead.
  std::string defaults = "{}";

  // `model` and `loss` are a recipe's sections. A saved model lacks the settings that were added after it was saved.
  std::function<Traits(const Settings& model)> describe;
  std::function<std::shared_ptr<Network>(const Settings& model, int64_t logits)> network;  // required
  // By default, set_loss of each set of predictions.
  std::function<std::shared_ptr<Criterion>(const Settings& loss, const LossOptions& options)> criterion;
  // For one image. By default each query's best class with softmax, or else the best pairs of query and class.
  std::function<Answer(const std::vector<Predictions>& sets)> postprocess;

  // Parameters whose names begin so learn by AdamW, at optimizer.backbone_lr_scale of the rate.
  std::string backbone_prefix = "backbone.";

  // Changes such as "model.width=64", once a run's classes are known.
  std::function<std::vector<std::string>(const std::vector<Category>& classes)> fit_to_classes;
  // Throws detr::Error if --init must not carry weights between two models, although their shapes may fit.
  std::function<void(const Settings& stored, const Settings& wanted)> check_init;

  Converter converter;
};

// Call it before a Config or Detector needs the name; that is safe from any thread. Throws detr::Error if the name is
// taken or the record is not whole.
void register_architecture(Architecture architecture);

}  // namespace detr
