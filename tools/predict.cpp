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

// Returns each image's fault, or an empty text.
std::vector<std::string> predict(const Detector& detector, const PredictFlags& options,
                                 std::vector<ImageDetections>& results) {
  std::vector<std::string> faults(results.size());
  const auto read = [&](size_t i) {
    std::optional<ImageAndWords> page;
    faults[i] = fault_of([&] {
      const cv::Mat image = read_image(results[i].file, detector.colour());
      results[i].size = image.size();
      page = {image, options.words_of(results[i].file, image.cols, image.rows)};
    });
    return page;
  };
  const auto keep = [&](size_t i, std::vector<Detection> found) {
    ImageDetections& result = results[i];
    result.detections = std::move(found);
    if (result.picture.empty()) return;
    faults[i] = fault_of([&] {
      write_image(result.picture, draw_detections(read_image(result.file), result.detections, detector.classes()));
    });
  };
  detector.detect_each(results.size(), read, keep, options.threshold);
  return faults;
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
  const std::vector<std::string> faults = predict(detector, options, results);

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
