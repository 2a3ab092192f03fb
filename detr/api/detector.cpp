// The part of Detector that is the same whatever runs the model.
#include "base/messages.h"
#include "detr/api/internals.h"
#include "predict/onnx_model.h"

namespace detr {

Runner onnx_runner(const std::string& model, const std::string& device) {
  if (!device.empty() && device != "cpu") {
    throw InputError("{}: an ONNX model runs on the CPU, and the device is {}.\nUse cpu, or the model's run or folder.",
                     model, device);
  }
  const auto [card, predictor] = load_onnx(model, thread_count);
  return {
      .predictor = predictor, .device = "cpu", .trained_on = card->trained_on, .held_out_from = card->held_out_from};
}

Detector::Detector(const std::string& model, const std::string& device)
    : runner_(std::make_shared<Runner>(is_onnx_file(model) ? onnx_runner(model, device) : load_runner(model, device))) {
  Predictor::operator=(runner_->predictor);
}

Detector::Detector(const Detector& other, int tiles) : Predictor(other.with_tiles(tiles)) {
  const auto runner = std::make_shared<Runner>(*other.runner_);
  runner->predictor = runner->predictor.with_tiles(tiles);
  runner_ = runner;
}

Backend torch_backend(const std::string& device) {
  const auto load = [device, loaded = std::map<std::string, Detector>()](const std::string& model) mutable {
    return loaded.try_emplace(model, model, device).first->second;
  };
  return {load, for_each_image, describe, thread_count()};
}

std::vector<std::vector<Detection>> Detector::detect_all(const std::vector<cv::Mat>& images,
                                                         std::optional<double> threshold) const {
  std::vector<std::vector<Detection>> all(images.size());
  detect_each(
      images.size(), [&](size_t i) { return ImageAndWords{images[i]}; },
      [&](size_t i, std::vector<Detection> found) { all[i] = std::move(found); }, threshold);
  return all;
}

void Detector::detect_each(size_t count, const Read& read, const Found& found, std::optional<double> threshold) const {
  const double least = threshold.value_or(this->threshold());
  runner_->detect_each(count, read, [&](size_t i, std::vector<Detection> all) {
    std::erase_if(all, [&](const Detection& detection) { return detection.score < least; });
    all.shrink_to_fit();
    found(i, std::move(all));
  });
}

}  // namespace detr
