// Public API: training, prediction and evaluation. Link detr::detr. custom.h adds models and losses of your own.
//
// Bad input throws detr::Error, and a failure within libtorch c10::Error. Progress and warnings go to log.h's sink.
// The threads are libtorch's. A device is "cpu", "cuda", "cuda:N", or empty for a GPU if there is one.
// Options are structs, to be filled by name: later releases may add members at the end.
#pragma once

#include <map>
#include <optional>

#include "data/data.h"
#include "detr/process.h"
#include "detr/scores.h"
#include "predict/predictor.h"

namespace detr {

class Document;
class LossTerm;
class Model;
class TableExtractor;
struct Recipe;
struct Runner;

// A model's architecture and how to train it: docs/configuration.md. It never changes, so threads may share it.
class Config {
 public:
  // A built-in recipe, a registered model or a JSON file, changed by settings such as "train.batch_size=8".
  explicit Config(const std::string& name_or_file = "table", const std::vector<std::string>& settings = {});

  // Every setting, as a file that the constructor takes.
  [[nodiscard]] const std::string& json() const;

  // The sample with its labels, as a training step could get it.
  [[nodiscard]] cv::Mat draw_augmented(const Sample& sample, const std::vector<Category>& categories,
                                       uint64_t seed) const;

 private:
  friend struct Internals;
  std::shared_ptr<const Recipe> recipe_;
};

struct Progress {
  int64_t step, images_seen;
  double share_done;         // from 0 to 1
  double loss;               // the mean of the last train.log_every steps
  const Scores* validation;  // null unless one has just ended; valid only during the call
};

struct Training {
  Config config{"table"};
  std::vector<std::filesystem::path> data;  // joined by class name
  std::vector<Dataset> datasets;            // more of them, which you made yourself
  std::filesystem::path out;                // the run's folder
  // At most one of these three is above 0. With none, the recipe's epochs, or a resumed run's own length.
  double minutes = 0;
  int64_t epochs = 0, steps = 0;
  std::string init;  // a model, as Detector takes it, or an ImageNet backbone
  uint64_t seed = 0;
  std::string device;
  bool resume = false, overwrite = false;
  bool strict = false;  // a bad box or image is an error

  // A checkpoint holds none of these, so give them again to resume.
  Transform transform;
  std::vector<std::shared_ptr<const LossTerm>> terms;
  // Called every train.log_every steps and after each validation, in the first process. False ends the run, validated.
  std::function<bool(const Progress&)> callback;

  // For each of `data` and then `datasets`, how often its images are seen, and how much its score counts. The rest
  // have 1.
  std::vector<double> weights;
};

struct TrainResult {
  int64_t steps = 0, images_seen = 0, skipped_steps = 0, best_step = 0;
  double images_per_second = 0, seconds = 0;
  Scores val{};  // of the best model
  int64_t resumed_from_step = 0;
  bool stopped_early = false;
  std::map<std::string, double> phase_seconds;
  int rank = 0;  // of this process among several; only the first writes the run

  // As `detr train --json` prints it, of a run in that folder.
  [[nodiscard]] std::string json(const std::filesystem::path& run) const;
};

// Leaves the best model in `out`. If it fails, a checkpoint is saved first. It seeds libtorch's generators, so run one
// at a time in a process. Under mpirun, srun or torchrun it joins the other processes, and may be called only once.
TrainResult train(const Training& training);

// kBuiltin is the model.onnx of a folder of models/: docs/onnx.md.
enum class ExportFormat : uint8_t { kHuggingFace, kPth, kOnnx, kBuiltin };

struct ImageAndWords {
  cv::Mat image;
  std::vector<Word> words;
};

// A trained model that libtorch runs on a device. Predictor has detect, classes and more.
class Detector : public Predictor {
 public:
  // "builtin", a run, a model or Hugging Face folder, a .pth file, or "hf:OWNER/NAME". Or an .onnx file, which ONNX
  // Runtime runs on the CPU.
  explicit Detector(const std::string& model, const std::string& device = "");

  // As Predictor::with_tiles.
  Detector(const Detector& other, int tiles);

  // As detect, for many images, on all threads; a GPU takes those of one shape together. What is found in an image does
  // not depend on the others, beyond a GPU's rounding.
  [[nodiscard]] std::vector<std::vector<Detection>> detect_all(const std::vector<cv::Mat>& images,
                                                               std::optional<double> threshold = {}) const;

  // For more than memory holds. read(i) gives image i of `count`, or nothing to leave it out, and found(i, ...) gets
  // its detections. Both are called from several threads at once, in any order.
  using Read = std::function<std::optional<ImageAndWords>(size_t)>;
  using Found = std::function<void(size_t, std::vector<Detection>)>;
  void detect_each(size_t count, const Read& read, const Found& found, std::optional<double> threshold = {}) const;

  // As a model folder. One that is there is replaced.
  void save(const std::filesystem::path& folder) const;

  // An ONNX file of any model. Or a folder for transformers or a .pth file, of a DETR, Table Transformer, RT-DETR or
  // D-FINE without custom parts.
  void export_to(ExportFormat format, const std::filesystem::path& out, bool overwrite = false) const;

 private:
  friend struct Internals;
  std::shared_ptr<const Runner> runner_;
};

// Loads Detectors onto that device, each once, and lends libtorch's threads.
Backend torch_backend(const std::string& device = "");

// What a model makes of an image, as labels for a person to correct.
struct Prelabels {
  cv::Mat image;  // empty if it is the one that was given
  std::vector<Word> words;
  std::vector<Object> objects;  // of the model's classes
  double score = 1;             // from 0 to 1: the lower, the more they need a look
};

// A model of table structure gives each table's cleaned grid, and any other its detections. Safe in several threads.
class Prelabeller {
 public:
  // A threshold of 0 is the model's usual one.
  explicit Prelabeller(const Detector& detector, double threshold = 0);

  [[nodiscard]] Prelabels label(const cv::Mat& image, const std::vector<Word>& words = {},
                                const std::string& source = "the image") const;

  // The page, counted from 1; or with a model of table structure, a crop of each of its tables.
  [[nodiscard]] std::vector<Prelabels> label_page(const Document& document, int page) const;

 private:
  Detector detector_;
  double threshold_;
  std::shared_ptr<const TableExtractor> for_images_, for_pages_;
};

struct Evaluation {
  std::vector<std::filesystem::path> data;
  std::vector<Dataset> datasets;
  // "train", "val", "test" or "all". Empty is "val", or without one all. Only "train" and "all" score images that the
  // model was trained on.
  std::string split;
  bool words = false;    // give the model each image's words
  bool grits = false;    // also score the tables' cells, which needs words
  double threshold = 0;  // for GriTS; 0 is the model's usual one
  int max_detections = kCocoMaxDetections;
  std::filesystem::path save_detections;  // as COCO results
  bool strict = false;
  std::filesystem::path report;      // a web page of the errors and the worst images
  std::optional<Detector> baseline;  // another model, to compare with image by image
};

// Classes are matched by name. Both functions are safe to call from several threads.
Scores evaluate(const Detector& detector, const Evaluation& evaluation);

// COCO results against COCO annotations, both as written.
Scores evaluate_files(const std::filesystem::path& truth, const std::filesystem::path& detections,
                      int max_detections = kCocoMaxDetections, bool strict = false);

}  // namespace detr
