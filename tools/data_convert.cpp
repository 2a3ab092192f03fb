#include <strings.h>

#include <nlohmann/json.hpp>

#include "tools/commands.h"
#include "tools/dataset_formats.h"

namespace detr::cli {
namespace {

struct DataConvertFlags : CommonOptions {
  fs::path path, out;
  std::string format, split = "all";
  bool overwrite = false, copies_images = false;
};

// By their names in the folder `out`.
std::map<std::string, Dataset> split_into_files(const Dataset& dataset) {
  std::map<std::string, Dataset> files;
  for (const Split split : {Split::kNone, Split::kTrain, Split::kVal, Split::kTest}) {
    if (!has_split(dataset, split)) continue;
    const std::string name = fmt::format("{}.json", split == Split::kNone ? "annotations" : split_name(split));
    make_image_ids_unique(files[name] = select(dataset, split));
  }
  return files;
}

// A file that we wrote may be written again whole, which loses nothing.
void refuse_own_input(const fs::path& file, const DataConvertFlags& options) {
  if (!is_existing_file(file) || (options.split == "all" && is_converted_coco(file))) return;
  for (const fs::path& input : list_label_files(options.path)) {
    if (std::error_code absent; !fs::equivalent(file, input, absent)) continue;
    throw Error(fmt::format("{} holds the labels that are being converted.\nChoose another --out.", file.string()));
  }
}

void require_free(const fs::path& file, const DataConvertFlags& options) {
  refuse_own_input(file, options);
  if (options.overwrite || !is_existing_file(file) || is_empty(file)) return;
  if (is_unfinished(options.out) && is_converted_coco(file)) return;
  throw Error(
      fmt::format("{} exists already.\nChoose another --out, or add --overwrite to replace it.", file.string()));
}

void run(const DataConvertFlags& options) {
  Dataset dataset = read_dataset(options.path, {parse_split(options.split), options.strict, thread_count(), true});
  Json files = Json::array();
  std::string text;
  const auto describe_written = [&](const fs::path& file, const Dataset& written) {
    size_t objects = 0;
    for (const Sample& sample : written.samples) objects += sample.objects.size();
    files.push_back({{"file", file.string()}, {"images", written.samples.size()}, {"objects", objects}});
    text += fmt::format("{}: {} images, {} objects\n", file.string(), written.samples.size(), objects);
  };
  if (options.format != "coco" || options.copies_images) {
    write_dataset(options.out, dataset, kDatasetFormats.at(options.format), thread_count());
    describe_written(options.out, dataset);
  } else if (strcasecmp(options.out.extension().c_str(), ".json") == 0) {
    require_free(options.out, options);
    if (std::ranges::count(dataset.samples, dataset.samples[0].split, &Sample::split) < std::ssize(dataset.samples)) {
      log_message(LogLevel::kWarning,
                  fmt::format("{} will hold every split, marked by a \"split\" key that other tools ignore.\n"
                              "Give a folder for a file a split, or choose one with --split.",
                              options.out.string()));
    }
    make_image_ids_unique(dataset);
    write_coco(options.out, dataset);
    describe_written(options.out, dataset);
  } else {
    const std::map<std::string, Dataset> parts = split_into_files(dataset);
    for (const auto& [name, part] : parts) {
      require_free(options.out / name, options);
      describe_written(options.out / name, part);
    }
    write_coco_files(options.out, parts);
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
