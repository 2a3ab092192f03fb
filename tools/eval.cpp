#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "data/annotations/coco.h"
#include "data/annotations/load.h"
#include "data/base/messages.h"
#include "detr/eval/evaluate.h"
#include "detr/eval/table_scores.h"
#include "detr/hub/hub.h"
#include "detr/runtime.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct Options : CommonOptions {
  std::string model;
  fs::path truth, detections, save_detections;
  std::vector<fs::path> data;
  std::string split;
  int max_detections = kCocoMaxDetections;
  bool words = false, grits = false;
  double threshold = 0;
};

// The images to score. A data set with no validation split is scored whole, unless the model learned from it.
Dataset load_split(const fs::path& path, const Options& options, const ModelCard& card) {
  const Split split = parse_split(options.split.empty() ? "val" : options.split).value_or(Split::kNone);
  LoadOptions load{options.bad_boxes(), thread_count()};
  if (split != Split::kNone) load.needed = {split};
  if (split == Split::kTrain) load.needed.push_back(Split::kVal);  // to know whether a tenth was held out
  Dataset dataset = load_dataset(path, load);
  if (split == Split::kNone) return dataset;

  if (split != Split::kTest && !has_split(dataset, Split::kVal)) {
    Dataset usable = dataset;
    std::erase_if(usable.samples, [](const Sample& sample) { return sample.split == Split::kTest; });
    const bool learned = std::ranges::find(card.held_out_from, fingerprint(usable)) != card.held_out_from.end();
    if (options.split.empty() && !learned) {
      note("{} has no validation split: scoring all its {} images.", path.string(), dataset.samples.size());
      return dataset;
    }
    note("{} has no validation split: dividing it as `train` does. --split all scores every image.", path.string());
    hold_out_validation(dataset);
  }
  if (!has_split(dataset, split)) {
    throw InputError("{} has no {} split.\nChoose another, or --split all.", path.string(), split_name(split));
  }
  return select(std::move(dataset), split);
}

void check_classes(const Dataset& truth, const ModelCard& card) {
  std::vector<std::string> unknown;
  for (const Category& category : truth.categories) {
    if (find_category(card.classes, category) < 0) unknown.push_back(category.name);
  }
  if (unknown.empty()) return;
  if (unknown.size() < truth.categories.size()) {
    warn("the model has no class {}, so any such objects score 0.", fmt::join(unknown, ", "));
    return;
  }
  throw InputError("the model and the data have no class in common; they are matched by name.\nModel: {}.\nData: {}.",
                   fmt::join(card.classes | std::views::transform(&Category::name), ", "), fmt::join(unknown, ", "));
}

Scores score_model(const Options& options) {
  const Model model = Model::load(locate_model(options.model), choose_device(options.device));
  if (options.words) require_word_encoder(model);
  Dataset truth;
  for (const fs::path& path : options.data) {
    Dataset part = load_split(path, options, model.card());
    require_images(part, path);
    append(truth, std::move(part));
  }
  make_image_ids_unique(truth);
  check_classes(truth, model.card());
  warn_of_crowded_images(truth, options.max_detections);
  if (options.grits) require_tables_with_words(truth);
  const std::vector<Detection> detections = detect_all(model, truth, options.words);
  if (!options.save_detections.empty()) write_coco_detections(options.save_detections, detections, truth);
  Scores scores = score(truth, detections, options.max_detections);
  const double threshold = options.threshold > 0 ? options.threshold : usual_threshold(model.card().model);
  if (options.grits) scores.grits = score_tables(truth, detections, threshold, thread_count());
  return scores;
}

Scores score_files(const Options& options) {
  BoxRepair policy(options.strict ? BadBoxes::kRefuse : BadBoxes::kKeep);
  const Dataset truth = read_coco(options.truth, policy);
  warn_of_crowded_images(truth, options.max_detections);
  return score(truth, read_coco_detections(options.detections, truth, thread_count()), options.max_detections);
}

void run(const Options& options) {
  if (options.model.empty() && options.truth.empty()) {
    throw CLI::ValidationError("give --model and --data, or --truth and --detections");
  }
  const Scores scores = options.model.empty() ? score_files(options) : score_model(options);
  options.print(to_json(scores), to_table(scores));
}

}  // namespace

void add_eval(CLI::App& parent) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = add_command(parent, "eval", "Score a model, or a file of detections, by COCO's box metrics",
                                  *options, [options] { run(*options); });
  CLI::Option* model = add_model_option(command, "--model", options->model);
  CLI::Option* data =
      command.add_option("--data", options->data, "A data set's folder or a COCO file; may be repeated")
          ->type_name("PATH")
          ->needs(model);
  model->needs(data);
  command.add_option("--split", options->split, "train, val, test or all (default: val)")
      ->check(a_split())
      ->needs(model);
  command
      .add_option("--save-detections", options->save_detections, "Write COCO results, with the ids of `data convert`")
      ->type_name("FILE")
      ->needs(model);
  command.add_flag("--words", options->words, "Give the model each image's words, from the data set's words/")
      ->needs(model);
  CLI::Option* grits =
      command.add_flag("--grits", options->grits, "Also score the tables' cells; needs the data set's words/")
          ->needs(model);
  command.add_option("--threshold", options->threshold, "For --grits, as in `extract`")
      ->check(between(0.001, 1))
      ->needs(grits);
  CLI::Option* truth = command.add_option("--truth", options->truth, "COCO annotations, taken as written")
                           ->type_name("FILE")
                           ->excludes(model);
  truth->needs(
      command.add_option("--detections", options->detections, "COCO results")->type_name("FILE")->needs(truth));
  command.add_option("--max-detections", options->max_detections, "Scored for each class of an image (default: 100)")
      ->check(between(1, 1e9));
  add_device_option(command, *options);
  add_strict_option(command, *options);
}

}  // namespace detr::cli
