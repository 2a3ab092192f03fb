#include <algorithm>
#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "tools/commands.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

struct PredictFlags : ImageOptions {
  std::string model;
  double threshold = 0.5;
};

struct ImageDetections {
  fs::path file, picture;
  cv::Size size;
  std::vector<Detection> detections;
};

void predict(const Detector& detector, const PredictFlags& options, ImageDetections& result) {
  const cv::Mat page = read_image(result.file, detector.colour());
  result.size = page.size();
  result.detections = detector.detect(page, options.threshold, options.words_of(result.file, page.cols, page.rows));
  if (result.picture.empty()) return;
  write_image(result.picture, draw_detections(read_image(result.file), result.detections, detector.classes()));
}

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
  if (options.has_words() && !detector.reads_words()) {
    throw Error(
        "--words: this model was trained without words.\nLeave --words out, or train with --config table-words.");
  }
  const std::vector<fs::path> files = options.list_images();
  OutputNames pictures(options.draw, files);
  std::vector<ImageDetections> results;
  results.reserve(files.size());
  for (const fs::path& file : files) results.push_back({file, pictures.next(file, ".png")});
  const std::vector<std::string> faults =
      try_each_image(results.size(), [&](size_t i) { predict(detector, options, results[i]); });

  Json images = Json::array();
  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!faults[i].empty()) continue;
    if (options.json) {
      images.push_back(json_of(results[i], detector.classes()));
    } else {
      text += text_of(results[i], detector.classes());
    }
  }
  if (std::ranges::find(faults, "") != faults.end()) options.print({{"images", std::move(images)}}, text);
  report_faults(faults);
}

}  // namespace

void add_predict(CLI::App& parent) {
  const auto options = std::make_shared<PredictFlags>();
  CLI::App& command = add_command(parent, "predict", "Find objects in images", *options, [options] { run(*options); });
  add_model_option(command, "--model", options->model)->required();
  command.add_option("--threshold", options->threshold, "The lowest score to report (default: 0.5)")
      ->check(between(0, 1));
  add_image_options(command, *options);
}

}  // namespace detr::cli
