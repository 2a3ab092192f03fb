#include "base/messages.h"
#include "base/unfinished.h"
#include "detr/detr.h"
#include "detr/eval/detect.h"
#include "detr/runtime/devices.h"
#include "detr/runtime/warnings.h"
#include "detr/train/agreement.h"
#include "detr/zoo/export.h"
#include "detr/zoo/hub/hub.h"
#include "detr/zoo/layout.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

std::vector<Detection> scoring_at_least(double threshold, std::vector<Detection> found) {
  std::erase_if(found, [&](const Detection& detection) { return detection.score < threshold; });
  found.shrink_to_fit();
  return found;
}

}  // namespace

Detector::Detector(const std::string& model, const std::string& device) {
  const LoggedWarnings logged;
  std::string chosen = choose_device(device);
  source_ = locate_model(model);
  const Checkpoint stored = read_checkpoint(source_);
  if (stored.card && reads_layout(stored.card->model)) chosen = "cpu";
  model_ = std::make_shared<Model>(Model(stored, chosen).frozen());
  if (chosen != "cpu") compare_prediction_with_cpu(*model_);
  Predictor::operator=(predictor_of(*model_));
}

Backend torch_backend(const std::string& device) {
  const auto load = [device, loaded = std::map<std::string, Detector>()](const std::string& model) mutable {
    return loaded.try_emplace(model, model, device).first->second;
  };
  return {load, for_each_image, describe};
}

std::vector<std::vector<Detection>> Detector::detect_all(const std::vector<cv::Mat>& images, double threshold) const {
  std::vector<std::vector<Detection>> all(images.size());
  detect_each(
      images.size(), [&](size_t i) { return ImageAndWords{images[i]}; },
      [&](size_t i, std::vector<Detection> found) { all[i] = std::move(found); }, threshold);
  return all;
}

void Detector::detect_each(size_t count, const Read& read, const Found& found, double threshold) const {
  const LoggedWarnings logged;
  detr::detect_each(*model_, count, read, [&](size_t i, std::vector<Detection> all) {
    found(i, scoring_at_least(threshold, std::move(all)));
  });
}

void Detector::save(const fs::path& folder) const {
  replace_files(folder, [&](const fs::path& staged) { model_->save(staged); });
}

void Detector::export_to(ExportFormat format, const fs::path& out, bool overwrite) const {
  const bool folder = format == ExportFormat::kHuggingFace;
  if (folder ? is_file(out) : is_folder(out)) {
    throw InputError("--out {}: --to {}.\nChoose another path.", out.string(),
                     folder ? "hf writes a folder, and this is a file" : "pth writes a file, and this is a folder");
  }
  for (const fs::path& file : {out, out / kCardFile, out / kWeightsFile}) {
    if (!is_part_of_model(file, source_)) continue;
    throw InputError("--out {}: {} is part of the model that is being exported.\nChoose another path.", out.string(),
                     file.string());
  }
  const bool taken = folder ? is_file(out / kCardFile) || is_file(out / kWeightsFile) : is_file(out);
  if (taken && !overwrite && !has_unfinished_mark(out)) {
    throw InputError("{} is there already.\nChoose another --out, or add --overwrite to replace it.", out.string());
  }
  const LoggedWarnings logged;
  (folder ? export_to_hub_folder : export_to_pth)(*model_, out);
  if (folder) model_->save_trained_on(out);
}

}  // namespace detr
