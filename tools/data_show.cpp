#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>

#include "data/annotations/load.h"
#include "data/images/draw.h"
#include "data/images/image.h"
#include "data/loader.h"
#include "detr/config/recipe.h"
#include "detr/runtime.h"
#include "tools/commands.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

struct Options : CommonOptions {
  fs::path path, out;
  std::string split = "all", config = "table";
  std::vector<std::string> assignments;
  size_t count = 50;
  uint64_t seed = 0;
  bool augment = false;
};

// The sample as a training step would get it.
cv::Mat draw_augmented(const Dataset& one, const Recipe& recipe, uint64_t seed) {
  Batch batch = Loader(one, {1, seed, 1, recipe.preprocessing, recipe.augmentation}).next();
  const cv::Size size(static_cast<int>(batch.width), static_cast<int>(batch.height));
  const bool grey = batch.extents.empty();
  cv::Mat image;
  cv::cvtColor(cv::Mat(size, grey ? CV_8UC1 : CV_8UC3, batch.pixels.data()), image,
               grey ? cv::COLOR_GRAY2BGR : cv::COLOR_RGB2BGR);
  std::vector<Detection> labels;
  for (int64_t i = 0; i < batch.counts[0]; ++i) {
    const double width = batch.boxes[(4 * i) + 2];
    const double height = batch.boxes[(4 * i) + 3];
    const Box box{(batch.boxes[4 * i] - (width / 2)) * size.width,
                  (batch.boxes[(4 * i) + 1] - (height / 2)) * size.height, width * size.width, height * size.height};
    labels.push_back({box, 1, static_cast<int>(batch.labels[i]), 0});
  }
  return draw_detections(image, labels, one.categories);
}

void run(const Options& options) {
  const Recipe recipe = load_recipe(options.config, options.assignments);
  Dataset dataset = load_split_or_all(options.path, options.split, options);
  const size_t count = std::min(options.count, dataset.samples.size());
  std::vector<fs::path> images;
  for (const Sample& sample : dataset.samples) images.emplace_back(sample.path);
  OutputNames names(options.out, images);
  // Evenly spaced, so that every split is seen.
  Dataset shown{dataset.categories};
  std::vector<std::string> files;
  for (size_t i = 0; i < count; ++i) {
    shown.samples.push_back(dataset.samples[i * dataset.samples.size() / count]);
    files.push_back(names.next(shown.samples.back().path, ".png").string());
  }
  require_images(shown, options.path);

  const std::vector<std::string> faults = try_each_image(count, [&](size_t i) {
    const Sample& sample = shown.samples[i];
    write_image(files[i], options.augment
                              ? draw_augmented({shown.categories, {sample}}, recipe, (options.seed << 32U) + i)
                              : draw_detections(read_image(sample, Colour::kBgr), as_detections(sample.objects),
                                                shown.categories));
  });
  Json written = Json::array();
  for (size_t i = 0; i < count; ++i) {
    if (faults[i].empty()) written.push_back(files[i]);
  }
  options.print({{"files", written}}, fmt::format("Drew {} of {} images into {}\n", written.size(),
                                                  dataset.samples.size(), options.out.string()));
  report_faults(faults);
}

}  // namespace

void add_data_show(CLI::App& parent) {
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      add_command(parent, "show", "Draw a data set's labels on its images", *options, [options] { run(*options); });
  command.add_option("path", options->path, "A data set's folder or a COCO file")->required()->type_name("PATH");
  command.add_option("--out", options->out, "The folder for the pictures")->required()->type_name("DIR");
  command.add_option("--count", options->count, "How many to draw (default: 50)")->check(between(1, 1e9));
  command.add_option("--split", options->split, "train, val, test or all (default: all)")->check(a_split());
  CLI::Option* augment = command.add_flag("--augment", options->augment, "Draw what the model would be trained on");
  command.add_option("--config", options->config, "The recipe to augment by (default: table)")
      ->type_name("NAME|FILE")
      ->needs(augment);
  command.add_option("--set", options->assignments, "Change a setting of it")->type_name("KEY=VALUE")->needs(augment);
  command.add_option("--seed", options->seed, "Seed of the augmentation (default: 0)")->needs(augment);
  add_strict_option(command, *options);
}

}  // namespace detr::cli
