#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "detr/video.h"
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
  int tiles = kAutoTiles;
  fs::path labels;
  std::string format = "coco";
};

struct ImageDetections {
  fs::path file;
  cv::Size size;
  std::vector<Detection> detections;
  int64_t frame = -1;  // of a video
  double time = 0;
};

Json json_of(const ImageDetections& result, const std::vector<Category>& classes) {
  Json detections = Json::array();
  for (const auto& [box, score, category, image, fields] : result.detections) {
    detections.push_back({{"category_id", Json::parse(to_json_text(classes[category].id))},
                          {"label", classes[category].name},
                          {"score", score},
                          {"bbox", {box.x, box.y, box.w, box.h}}});
    for (const auto& [name, field] : fields) {
      if (const auto* number = std::get_if<double>(&field)) detections.back()[name] = *number;
    }
    if (const Mask* mask = find_mask(fields))
      detections.back()["segmentation"] = {{"size", {mask->height, mask->width}}, {"counts", mask->counts}};
  }
  Json entry = {{"file", result.file.string()}};
  if (result.frame >= 0) entry.update({{"frame", result.frame}, {"time", result.time}});
  entry.update({{"width", result.size.width}, {"height", result.size.height}, {"detections", detections}});
  return entry;
}

std::string text_of(const ImageDetections& result, const std::vector<Category>& classes) {
  const std::string frame = result.frame < 0 ? "" : fmt::format(", frame {} at {:.3f} s", result.frame, result.time);
  std::string text = fmt::format("{}{}: {} x {}, {} detections\n", result.file.string(), frame, result.size.width,
                                 result.size.height, result.detections.size());
  if (!result.detections.empty()) text += "  score       x       y   width  height  class\n";
  for (const auto& [box, score, category, image, fields] : result.detections) {
    text += fmt::format("{:7.3f}{:8.1f}{:8.1f}{:8.1f}{:8.1f}  {}\n", score, box.x, box.y, box.w, box.h,
                        classes[category].name);
  }
  return text;
}

// One call's images, and then its videos.
class Prediction {
 public:
  // The videos are the last of `files`.
  Prediction(const Detector& detector, const PredictFlags& options, const std::vector<fs::path>& files)
      : detector_(detector),
        options_(options),
        threshold_(options.threshold < 0 ? detector.threshold() : options.threshold),
        files_(files),
        images_(files.begin(), std::ranges::find_if(files, is_video_name)),
        folder_({files.begin(), files.end()}, images_.size() == files.size() ? "images" : "files") {
    options.words.files_for(images_);
    OutputNames names(options.draw, options.inputs, files);
    for (const fs::path& file : files)
      drawings_.push_back(names.next_drawing(file, is_video_name(file) ? ".mp4" : ".png"));
  }

  void run() {
    const auto work = [&] {
      detect_in_images();
      for (size_t i = images_.size(); i < files_.size(); ++i) detect_in_frames(i);
    };
    try {
      folder_.run(work, [&] { close(); });
    } catch (const AlreadyReported&) {
      close();  // a video may fail after some of its frames
      throw;
    } catch (const Interrupted&) {
      close();
      throw;
    }
  }

 private:
  void detect_in_images() {
    std::vector<cv::Size> sizes(images_.size());
    const White white = find_white(images_);
    const auto read = [&](size_t i) {
      std::optional<ImageAndWords> page;
      folder_.attempt(i, [&] {
        const cv::Mat image = read_image(files_[i], detector_.colour(), white);
        sizes[i] = image.size();
        page = {image, options_.words.read_and_check(files_[i], image)};
      });
      return page;
    };
    const auto keep = [&](size_t i, std::vector<Detection> found) {
      const auto draw = [&] {
        const cv::Mat image = read_image(files_[i], Colour::kBgr, white);
        write_drawing(drawings_[i], draw_detections(image, found, detector_.classes()), files_[i]);
      };
      if (!drawings_[i].empty() && !folder_.attempt(i, draw)) return;
      folder_.deliver(i, [&, result = ImageDetections{files_[i], sizes[i], std::move(found)}] { print(result); });
    };
    detector_.detect_each(images_.size(), read, keep, threshold_);
  }

  void detect_in_frames(size_t i) {
    Json& account = videos_.emplace_back(Json{{"file", files_[i].string()}, {"frames", 0}, {"complete", false}});
    const auto keep = [&](const VideoFrame& frame, const std::vector<Detection>& found) {
      if (isatty(STDOUT_FILENO) == 0)
        log_message(LogLevel::kProgress, fmt::format("{}: {:.0f} s", files_[i].string(), frame.time));
      print({files_[i], frame.image.size(), found, frame.index, frame.time});
      account["frames"] = frame.index + 1;
    };
    folder_.attempt(i, [&] {
      try {
        detect_in_video(detector_, {files_[i], threshold_, drawings_[i]}, keep);
        account["complete"] = true;
      } catch (const Interrupted&) {
        log_message(LogLevel::kWarning, fmt::format("{}: stopped before its end.", files_[i].string()));
      }
    });
    log_message(LogLevel::kProgress, "");
    if (account["complete"] == true) folder_.deliver(i, [] {});
    stop_if_interrupted();
  }

  void print(const ImageDetections& result) {
    if (!options_.json) {
      print_result(text_of(result, detector_.classes()));
      return;
    }
    print_json_text((is_open_ ? "," : R"({"images":[)") + json_line(json_of(result, detector_.classes())));
    is_open_ = true;
  }

  void close() {
    if (std::exchange(is_open_, false))
      print_json_text(videos_.empty() ? "]}\n" : fmt::format("],\"videos\":{}}}\n", json_line(videos_)));
  }

  const Detector& detector_;
  const PredictFlags& options_;
  double threshold_;
  std::vector<fs::path> files_, images_, drawings_;
  FolderRun folder_;
  Json videos_ = Json::array();
  bool is_open_ = false;  // the JSON that is being printed
};

void run(const PredictFlags& options) {
  const Detector detector(Detector(options.model, options.device), options.tiles);
  if (!options.labels.empty()) {
    for (const fs::path& video : list_videos(options.inputs)) {
      log_message(LogLevel::kWarning, fmt::format("{}: --save-labels takes no video.\nMake images of it, as by `ffmpeg "
                                                  "-i FILE -r 1 DIR/%05d.png`.",
                                                  video.string()));
    }
    save_labels(detector, options, options.threshold, options.labels, kDatasetFormats.at(options.format));
    return;
  }
  if (options.words.any() && !detector.reads_words()) {
    throw Error(
        "--words: this model was trained without words.\nLeave --words out, or train with --config table-words.");
  }
  std::vector<fs::path> files = list_images_and_videos(options.inputs);
  const auto videos = std::ranges::stable_partition(files, std::not_fn(is_video_name));
  if (options.words.any() && !videos.empty())
    throw Error(videos.front().string() + ": a video has no words.\nLeave --words out, or name only images.");
  Prediction(detector, options, files).run();
}

}  // namespace

void add_predict(CLI::App& parent) {
  const auto options = std::make_shared<PredictFlags>();
  CLI::App& command =
      add_command(parent, "predict", "Find objects in images and videos", *options, [options] { run(*options); });
  add_model_option(command, "--model", options->model)->required();
  command
      .add_option("--threshold", options->threshold,
                  "The lowest score to report (default: what its run advised, or 0.5)")
      ->check(between(0, 1));
  add_tiles_option(command, options->tiles);
  add_image_options(command, *options);
  command.get_option("images")->description("Images, videos, or folders of them")->type_name("IMAGE|VIDEO|DIR");
  CLI::Option* labels = command
                            .add_option("--save-labels", options->labels,
                                        "Write a data set to correct, into a new folder. Takes PDFs too")
                            ->type_name("DIR")
                            ->excludes("--draw");
  add_format_option(command, options->format, "Its layout (default: coco)")->needs(labels);
}

}  // namespace detr::cli
