#include <strings.h>

#include <nlohmann/json.hpp>

#include "tools/commands.h"
#include "tools/dataset_formats.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

struct DataConvertFlags : CommonOptions {
  fs::path path, out;
  std::string format, split = "all";
  bool overwrite = false, copies_images = false;
};

struct Output {
  fs::path file;
  Dataset dataset;
};

std::vector<Output> plan_outputs(Dataset dataset, const fs::path& out) {
  std::vector<Output> outputs;
  for (const Split split : {Split::kNone, Split::kTrain, Split::kVal, Split::kTest}) {
    if (!has_split(dataset, split)) continue;
    outputs.push_back({out / fmt::format("{}.json", split == Split::kNone ? "annotations" : split_name(split))});
    outputs.back().dataset = select(dataset, split);
    make_image_ids_unique(outputs.back().dataset);
  }
  if (strcasecmp(out.extension().c_str(), ".json") != 0) return outputs;
  if (outputs.size() > 1) {
    log_message(LogLevel::kWarning,
                fmt::format("{} will hold every split, marked by a \"split\" key that other tools ignore.\n"
                            "Give a folder for a file a split, or choose one with --split.",
                            out.string()));
  }
  make_image_ids_unique(dataset);
  return {{out, std::move(dataset)}};
}

// A file that we wrote may be written again whole, which loses nothing.
void refuse_own_input(const fs::path& file, const DataConvertFlags& options) {
  if (!is_existing_file(file) || (options.split == "all" && is_converted_coco(file))) return;
  for (const fs::path& input : list_label_files(options.path)) {
    if (std::error_code absent; !fs::equivalent(file, input, absent)) continue;
    throw Error(fmt::format("{} holds the labels that are being converted.\nChoose another --out.", file.string()));
  }
}

void describe_written(const fs::path& file, const Dataset& dataset, Json& files, std::string& text) {
  size_t objects = 0;
  for (const Sample& sample : dataset.samples) objects += sample.objects.size();
  files.push_back({{"file", file.string()}, {"images", dataset.samples.size()}, {"objects", objects}});
  text += fmt::format("{}: {} images, {} objects\n", file.string(), dataset.samples.size(), objects);
}

void run(const DataConvertFlags& options) {
  Json files = Json::array();
  std::string text;
  if (options.format != "coco" || options.copies_images) {
    const Dataset dataset = load_split_or_all(options.path, options.split, options);
    write_dataset(options.out, dataset, kDatasetFormats.at(options.format), thread_count());
    describe_written(options.out, dataset, files, text);
    options.print({{"files", files}}, text);
    return;
  }
  const std::vector<Output> outputs =
      plan_outputs(load_split_or_all(options.path, options.split, options), options.out);
  for (const Output& output : outputs) {
    refuse_own_input(output.file, options);
    if (is_existing_file(output.file) && !is_empty(output.file) && !options.overwrite) {
      throw Error(fmt::format("{} exists already.\nChoose another --out, or add --overwrite to replace it.",
                              output.file.string()));
    }
  }
  for (const auto& [file, part] : outputs) {
    write_coco(file, part);
    describe_written(file, part, files, text);
  }
  options.print({{"files", files}}, text);
}

}  // namespace

void add_data_convert(CLI::App& parent) {
  const auto options = std::make_shared<DataConvertFlags>();
  CLI::App& command = add_command(parent, "convert", "Write a data set as COCO, YOLO or PASCAL VOC", *options,
                                  [options] { run(*options); });
  command.add_option("path", options->path, "A data set's folder or a COCO file")->required()->type_name("PATH");
  add_format_option(command, options->format, "The format to write")->required();
  command.add_option("--out", options->out, "A folder, or for COCO one .json file")->required()->type_name("PATH");
  command.add_option("--split", options->split, "train, val, test or all (default: all)")->check(a_split());
  command.add_flag("--overwrite", options->overwrite, "Replace COCO files that exist already");
  command.add_flag("--copy-images", options->copies_images, "For COCO too, write a whole data set into a new folder");
  add_strict_option(command, *options);
}

}  // namespace detr::cli
