#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "predict/output_names.h"
#include "tools/commands.h"
#include "tools/folder_run.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

struct DataShowFlags : CommonOptions {
  fs::path path, out;
  std::string split = "all", config = "table";
  std::vector<std::string> assignments;
  size_t count = 50;
  uint64_t seed = 0;
  bool augment = false;
};

void run(const DataShowFlags& options) {
  std::optional<Config> config;
  if (options.augment) config.emplace(options.config, options.assignments);
  Dataset dataset = load_split_or_all(options.path, options.split, options);
  const size_t count = std::min(options.count, dataset.samples.size());
  std::vector<fs::path> images;
  images.reserve(dataset.samples.size());
  for (const Sample& sample : dataset.samples) images.emplace_back(sample.path);
  OutputNames names(options.out, {}, images);
  // Evenly spaced, so that every split is seen.
  Dataset shown{dataset.categories};
  std::vector<std::string> files;
  for (size_t i = 0; i < count; ++i) {
    shown.samples.push_back(dataset.samples[i * dataset.samples.size() / count]);
    files.push_back(names.next_drawing(shown.samples.back().path).string());
  }

  const auto draw = [&](size_t i) {
    const Sample& sample = shown.samples[i];
    if (sample.path.empty())
      throw Error(
          fmt::format("{}: the image \"{}\" is annotated but was not found.", options.path.string(), sample.name));
    write_drawing(files[i],
                  config ? config->draw_augmented(sample, shown.categories, (options.seed << 32U) + i)
                         : draw_labels(sample, shown.categories),
                  sample.path);
  };
  FolderRun folder({files.begin(), files.end()});
  Json written = Json::array();
  const auto draw_and_list = [&](size_t i) {
    if (folder.attempt(i, [&] { draw(i); })) folder.deliver(i, [&, i] { written.push_back(files[i]); });
  };
  folder.run([&] { for_each_image(count, draw_and_list); },
             [&] {
               options.print({{"files", written}}, fmt::format("Drew {} of {} images into {}\n", written.size(),
                                                               dataset.samples.size(), options.out.string()));
             });
}

}  // namespace

void add_data_show(CLI::App& parent) {
  const auto options = std::make_shared<DataShowFlags>();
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
