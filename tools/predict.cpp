#include <nlohmann/json.hpp>
#include <utility>

#include "detr/detr.h"
#include "predict/output_names.h"
#include "tools/commands.h"
#include "tools/dataset_formats.h"
#include "tools/folder_run.h"
#include "tools/images.h"
#include "tools/save_labels.h"

namespace detr::cli {
namespace {

struct PredictFlags : ImageOptions {
  std::string model;
  double threshold = -1;  // not given
  fs::path labels;
  std::string format = "coco";
};

struct ImageDetections {
  fs::path file;
  cv::Size size;
  std::vector<Detection> detections;
};

Json json_of(const ImageDetections& result, const std::vector<Category>& classes) {
  Json detections = Json::array();
  for (const auto& [box, score, category, image] : result.detections) {
    detections.push_back({{"category_id", Json::parse(to_json_text(classes[category].id))},
                          {"label", classes[category].name},
                          {"score", score},
                          {"bbox", {box.x, box.y, box.w, box.h}}});
  }
  return {{"file", result.file.string()},
          {"width", result.size.width},
          {"height", result.size.height},
          {"detections", detections}};
}

std::string text_of(const ImageDetections& result, const std::vector<Category>& classes) {
  std::string text = fmt::format("{}: {} x {}, {} detections\n", result.file.string(), result.size.width,
                                 result.size.height, result.detections.size());
  if (!result.detections.empty()) text += "  score       x       y   width  height  class\n";
  for (const auto& [box, score, category, image] : result.detections) {
    text += fmt::format("{:7.3f}{:8.1f}{:8.1f}{:8.1f}{:8.1f}  {}\n", score, box.x, box.y, box.w, box.h,
                        classes[category].name);
  }
  return text;
}

void run(const PredictFlags& options) {
  const Detector detector(options.model, options.device);
  if (!options.labels.empty()) {
    save_labels(detector, options, options.threshold, options.labels, kDatasetFormats.at(options.format));
    return;
  }
  if (options.words.any() && !detector.reads_words()) {
    throw Error(
        "--words: this model was trained without words.\nLeave --words out, or train with --config table-words.");
  }
  const std::vector<fs::path> files = list_images(options.inputs);
  options.words.files_for(files);
  OutputNames names(options.draw, options.inputs, files);
  std::vector<fs::path> pictures(files.size());
  std::ranges::transform(files, pictures.begin(), [&](const fs::path& file) { return names.next_drawing(file); });
  std::vector<cv::Size> sizes(files.size());
  const White white = find_white(files);
  FolderRun folder(files);
  const auto read = [&](size_t i) {
    std::optional<ImageAndWords> page;
    folder.attempt(i, [&] {
      const cv::Mat image = read_image(files[i], detector.colour(), white);
      sizes[i] = image.size();
      page = {image, options.words.read_and_check(files[i], image)};
    });
    return page;
  };
  const char* lead = R"({"images":[)";
  const auto print = [&](const ImageDetections& result) {
    if (!options.json) {
      print_result(text_of(result, detector.classes()));
      return;
    }
    print_json_text(std::exchange(lead, ",") + json_line(json_of(result, detector.classes())));
  };
  const auto keep = [&](size_t i, std::vector<Detection> found) {
    const auto draw = [&] {
      write_drawing(pictures[i], draw_detections(read_image(files[i], Colour::kBgr, white), found, detector.classes()),
                    files[i]);
    };
    if (!pictures[i].empty() && !folder.attempt(i, draw)) return;
    folder.deliver(i, [&, result = ImageDetections{files[i], sizes[i], std::move(found)}] { print(result); });
  };
  folder.run([&] { detector.detect_each(files.size(), read, keep, options.threshold < 0 ? 0.5 : options.threshold); },
             [&] { print_result(options.json ? "]}\n" : ""); });
}

}  // namespace

void add_predict(CLI::App& parent) {
  const auto options = std::make_shared<PredictFlags>();
  CLI::App& command = add_command(parent, "predict", "Find objects in images", *options, [options] { run(*options); });
  add_model_option(command, "--model", options->model)->required();
  command.add_option("--threshold", options->threshold, "The lowest score to report (default: 0.5)")
      ->check(between(0, 1));
  add_image_options(command, *options);
  CLI::Option* labels = command
                            .add_option("--save-labels", options->labels,
                                        "Write a data set to correct, into a new folder. Takes PDFs too")
                            ->type_name("DIR")
                            ->excludes("--draw");
  add_format_option(command, options->format, "Its layout (default: coco)")->needs(labels);
}

}  // namespace detr::cli
