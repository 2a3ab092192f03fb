#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct TrainFlags : CommonOptions {
  std::string config;
  std::vector<std::string> assignments;
  Training training;
};

// Takes it off the end of PATH:WEIGHT. A path that exists as it is has none.
double take_weight(fs::path& data) {
  const std::string text = data.string();
  const size_t colon = text.rfind(':');
  double weight = 1;
  if (std::error_code absent; colon == std::string::npos || fs::exists(data, absent)) return 1;
  if (!CLI::detail::lexical_cast(text.substr(colon + 1), weight)) return 1;
  data = text.substr(0, colon);
  return weight;
}

void run(TrainFlags& options) {
  Training& training = options.training;
  for (fs::path& data : training.data) training.weights.push_back(take_weight(data));
  training.config = Config(options.config, options.assignments);
  training.device = options.device;
  training.strict = options.strict;
  const TrainResult result = train(training);
  if (result.rank > 0) return;

  const std::string model = (training.out / "model").string();
  options.print(Json::parse(result.json(training.out)),
                fmt::format("{}\n{} steps, {} images at {:.1f} a second, {:.0f} s in all.\nThe best model, of step {}, "
                            "is in {}\nThe report is {}\n",
                            result.val.text(), result.steps, result.images_seen, result.images_per_second,
                            result.seconds, result.best_step, model, (training.out / "report.html").string()));
}

}  // namespace

void add_train(CLI::App& parent) {
  const auto options = std::make_shared<TrainFlags>();
  Training& training = options->training;
  CLI::App& command = add_command(parent, "train", kAboutTrain, *options, [options] { run(*options); });
  command
      .add_option("--config", options->config,
                  "layout, for PDFs; table, table-words, page-finder, table-detection, tatr-structure, tatr-detection; "
                  "for photographs detector, segmenter, "
                  "rfdetr-n, rfdetr-s, rtdetr-r18, rtdetr-r50, dfine-n, dfine-s, detr-r50; or a JSON file of changes")
      ->required()
      ->type_name("NAME|FILE");
  command.add_option("--data", training.data, "A data set's folder or a COCO file; may be repeated")
      ->required()
      ->type_name("PATH[:WEIGHT]");
  command.add_option("--out", training.out, "The folder for the model and metrics")->required()->type_name("RUN");
  CLI::Option* minutes = command.add_option("--minutes", training.minutes, "Wall-clock time for the whole command")
                             ->check(between(0.001, 1e7));
  CLI::Option* epochs = command.add_option("--epochs", training.epochs, "Passes over the data (default: the recipe's)")
                            ->check(between(1, 1e7))
                            ->excludes(minutes);
  command.add_option("--steps", training.steps, "Training steps")->check(between(1, 1e12))->excludes(minutes, epochs);
  add_model_option(command, "--init", training.init, "The model or ImageNet backbone to start from");
  command.add_option("--seed", training.seed, "Seed of the weights, data order and augmentation (default: 0)");
  command.add_option("--set", options->assignments, "Change a setting, such as train.batch_size=8; may be repeated")
      ->type_name("KEY=VALUE");
  command.add_flag("--resume", training.resume, "Go on from the checkpoint in --out, or start afresh if there is none");
  command.add_flag("--overwrite", training.overwrite, "Replace a run that is in --out already");
  add_device_option(command, *options);
  add_strict_option(command, *options);
}

}  // namespace detr::cli
