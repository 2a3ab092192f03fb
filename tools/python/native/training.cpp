// The calls that need libtorch.
#include "tools/python/native/calls.h"

namespace detr::package {
namespace {

Json run_training(const Json& request, const Emit& emit) {
  const auto report = [&](const Progress& now) {
    return emit({now.step, now.images_seen, now.share_done, now.loss,
                 now.validation != nullptr ? Json::parse(now.validation->json()) : Json()});
  };
  const Training training{.config = Config(path_of(request.at("config")), request.at("settings")),
                          .data = paths_of(request.at("data")),
                          .out = path_of(request.at("out")),
                          .minutes = request.at("minutes"),
                          .epochs = request.at("epochs"),
                          .steps = request.at("steps"),
                          .init = path_of(request.at("init")),
                          .seed = request.at("seed"),
                          .device = request.at("device"),
                          .resume = request.at("resume"),
                          .overwrite = request.at("overwrite"),
                          .strict = request.at("strict"),
                          .callback = report,
                          .weights = request.at("weights")};
  return Json::parse(train(training).json(training.out));
}

Json export_detector(const Json& request, const Emit& /*emit*/) {
  const std::map<std::string, ExportFormat> formats = {
      {"onnx", ExportFormat::kOnnx}, {"hf", ExportFormat::kHuggingFace}, {"pth", ExportFormat::kPth}};
  detector_of(request.at("detector"))
      .export_to(formats.at(request.at("to")), path_of(request.at("out")), request.at("overwrite"));
  return {};
}

Json save_detector(const Json& request, const Emit& /*emit*/) {
  detector_of(request.at("detector")).save(path_of(request.at("out")));
  return {};
}

}  // namespace

void add_training_calls(Calls& calls) {
  calls.insert({{"train", run_training}, {"export", export_detector}, {"save", save_detector}});
}

}  // namespace detr::package
