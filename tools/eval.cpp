#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct EvalFlags : CommonOptions {
  std::string model, baseline;
  fs::path truth, detections;
  int tiles = kAutoTiles;
  Evaluation evaluation;
};

void run(EvalFlags& options) {
  if (options.model.empty() && options.truth.empty()) {
    throw CLI::ValidationError("give --model and --data, or --truth and --detections");
  }
  options.evaluation.strict = options.strict;
  if (!options.baseline.empty())
    options.evaluation.baseline.emplace(Detector(options.baseline, options.device), options.tiles);
  const Scores scores =
      options.model.empty()
          ? evaluate_files(options.truth, options.detections, options.evaluation.max_detections, options.strict)
          : evaluate({Detector(options.model, options.device), options.tiles}, options.evaluation);
  options.print(Json::parse(scores.json()), scores.text());
}

}  // namespace

void add_eval(CLI::App& parent) {
  const auto options = std::make_shared<EvalFlags>();
  CLI::App& command = add_command(parent, "eval", "Score a model, or a file of detections, by COCO's metrics", *options,
                                  [options] { run(*options); });
  CLI::Option* model = add_model_option(command, "--model", options->model);
  CLI::Option* data =
      command.add_option("--data", options->evaluation.data, "A data set's folder or a COCO file; may be repeated")
          ->type_name("PATH")
          ->needs(model);
  model->needs(data);
  command
      .add_option("--split", options->evaluation.split,
                  "val (the default) or test, less the images that the model trained on; train or all")
      ->check(a_split())
      ->needs(model);
  command
      .add_option("--save-detections", options->evaluation.save_detections,
                  "Write COCO results, with the ids of `data convert`")
      ->type_name("FILE")
      ->needs(model);
  command
      .add_flag("--words", options->evaluation.words, "Give the model each image's words, from the data set's words/")
      ->needs(model);
  CLI::Option* grits =
      command
          .add_flag("--grits", options->evaluation.grits, "Also score the tables' cells; needs the data set's words/")
          ->needs(model);
  command.add_option("--threshold", options->evaluation.threshold, "For --grits, as in `extract`")
      ->check(between(0.001, 1))
      ->needs(grits);
  command.add_option("--report", options->evaluation.report, "Write a web page of the errors and the worst images")
      ->type_name("FILE")
      ->needs(model);
  add_model_option(command, "--baseline", options->baseline, "A model to compare with, image by image")->needs(model);
  CLI::Option* truth = command.add_option("--truth", options->truth, "COCO annotations, taken as written")
                           ->type_name("FILE")
                           ->excludes(model);
  truth->needs(
      command.add_option("--detections", options->detections, "COCO results")->type_name("FILE")->needs(truth));
  command
      .add_option("--max-detections", options->evaluation.max_detections,
                  "Scored for each class of an image (default: 100)")
      ->check(between(1, 1e9));
  add_tiles_option(command, options->tiles)->needs(model);
  add_device_option(command, *options);
  add_strict_option(command, *options);
}

}  // namespace detr::cli
