#include <bit>

#include "detr/video.h"
#include "predict/card.h"
#include "tools/python/native/calls.h"

namespace detr::package {
namespace {

Json load_detector(const Json& request, const Emit& /*emit*/) {
  auto detector = std::make_unique<Detector>(path_of(request.at("model")), request.at("device"));
  Json classes = Json::array();
  for (const Category& category : detector->classes())
    classes.push_back(Json::array({Json::parse(to_json_text(category.id)), category.name}));
  return {{"classes", classes},
          {"threshold", detector->threshold()},
          {"has_masks", std::ranges::count(detector->card().fields, kMaskField) > 0},
          {"handle", std::bit_cast<uintptr_t>(detector.release())}};
}

Json release_detector(const Json& request, const Emit& /*emit*/) {
  delete &detector_of(request.at("detector"));
  return {};
}

// "rows" has each detection's corners, score and class in turn.
Json json_of_detections(const std::vector<Detection>& found, cv::Size size) {
  std::vector<double> rows;
  Json masks = Json::array();
  for (const auto& [box, score, category, image, fields] : found) {
    rows.insert(rows.end(), {box.x, box.y, box.x + box.w, box.y + box.h, score, 1.0 * category});
    if (const Mask* mask = find_mask(fields)) masks.push_back({{"counts", mask->counts}, {"runs", runs_of(*mask)}});
  }
  return {{"rows", rows}, {"masks", masks}, {"size", {size.height, size.width}}};
}

Detector tiled_detector(const Json& request) {
  return {detector_of(request.at("detector")), request.at("tiles").get<int>()};
}

double threshold_in(const Json& request) { return request.at("threshold"); }

// For each image, its messages and its rows.
Json predict_pictures(const Json& request, const Emit& /*emit*/) {
  const Detector detector = tiled_detector(request);
  const std::vector<Picture> pictures(request.at("images").begin(), request.at("images").end());
  const White white = pictures.size() > 1 ? Picture::white_among(pictures) : White();
  std::vector<cv::Size> sizes(pictures.size());
  std::vector<Json> results(pictures.size(), json_of_detections({}, {}));
  std::vector<std::vector<Message>> messages(pictures.size());
  const auto read = [&](size_t i) -> std::optional<ImageAndWords> {
    const HeldMessages held(messages[i]);
    try {
      const cv::Mat image = pictures[i].read(detector.colour(), white);
      sizes[i] = image.size();
      return ImageAndWords{image, words_of(request.at("words").at(i)).read_and_check(pictures[i].file(), image)};
    } catch (const Error& error) {
      log_message(LogLevel::kError, error.what());
      return {};
    }
  };
  const auto keep = [&](size_t i, const std::vector<Detection>& found) {
    results[i] = json_of_detections(found, sizes[i]);
  };
  if (pictures.size() != 1) {
    detector.detect_each(pictures.size(), read, keep, threshold_in(request));
  } else if (const std::optional<ImageAndWords> only = read(0)) {  // it has all the threads
    keep(0, detector.detect(only->image, threshold_in(request), only->words));
  }
  for (size_t i = 0; i < pictures.size(); ++i) results[i]["messages"] = listed(messages[i]);
  return results;
}

Json predict_video(const Json& request, const Emit& emit) {
  detect_in_video(tiled_detector(request), {path_of(request.at("video")), threshold_in(request)},
                  [&](const VideoFrame& frame, const std::vector<Detection>& found) {
                    emit({{"time", frame.time}, {"found", json_of_detections(found, frame.image.size())}});
                  });
  return {};
}

// Python copies the pixels while they live.
Json prepare_picture(const Json& request, const Emit& emit) {
  const Detector& detector = detector_of(request.at("detector"));
  const cv::Mat input = detector.prepare(Picture(request.at("image")).read(detector.colour())).clone();
  return emit(
      {{"address", std::bit_cast<uintptr_t>(input.data)}, {"shape", {input.rows, input.cols, input.channels()}}});
}

Json evaluate_detector(const Json& request, const Emit& /*emit*/) {
  Evaluation evaluation{.data = paths_of(request.at("data")),
                        .split = request.at("split"),
                        .words = request.at("words"),
                        .grits = request.at("grits"),
                        .threshold = request.at("threshold"),
                        .max_detections = request.at("max_detections"),
                        .save_detections = path_of(request.at("save_detections")),
                        .strict = request.at("strict"),
                        .report = path_of(request.at("report"))};
  if (!request.at("baseline").is_null())
    evaluation.baseline.emplace(detector_of(request["baseline"]), request.at("tiles").get<int>());
  return Json::parse(evaluate(tiled_detector(request), evaluation).json());
}

}  // namespace

void add_detector_calls(Calls& calls) {
  calls.insert({{"load", load_detector},
                {"release", release_detector},
                {"predict", predict_pictures},
                {"predict_video", predict_video},
                {"prepare", prepare_picture},
                {"evaluate", evaluate_detector}});
  calls["require_runnable"] = [](const Json& request, const Emit&) {
    require_runnable(path_of(request.at("model")), request.at("device"));
    return Json();
  };
}

}  // namespace detr::package
