#include "base/messages.h"
#include "data/images/prepare.h"
#include "detr/detr.h"
#include "detr/eval/evaluate.h"
#include "detr/runtime/devices.h"
#include "detr/runtime/warnings.h"
#include "detr/zoo/export.h"
#include "detr/zoo/hub/hub.h"

namespace detr {

Detector::Detector(const std::string& model, const std::string& device) {
  const LoggedWarnings logged;
  const std::string chosen = choose_device(device);
  model_ = std::make_shared<Model>(Model::load(locate_model(model), chosen));
}

std::vector<Detection> Detector::detect(const cv::Mat& image, double threshold, const std::vector<Word>& words) const {
  const LoggedWarnings logged;
  std::vector<Detection> found = detr::detect(*model_, image, words);
  std::erase_if(found, [&](const Detection& detection) { return detection.score < threshold; });
  found.shrink_to_fit();
  return found;
}

const std::vector<Category>& Detector::classes() const { return model_->card().classes; }

Colour Detector::colour() const { return colour_for(model_->card().preprocessing); }

bool Detector::reads_words() const { return model_->card().model.traits.word_features > 0; }

void Detector::export_to(ExportFormat format, const fs::path& out, bool overwrite) const {
  const bool folder = format == ExportFormat::kHuggingFace;
  if (folder ? is_file(out) : is_folder(out)) {
    throw InputError("--out {}: --to {}.\nChoose another path.", out.string(),
                     folder ? "hf writes a folder, and this is a file" : "pth writes a file, and this is a folder");
  }
  const bool taken = folder ? is_file(out / kCardFile) || is_file(out / kWeightsFile) : is_file(out);
  if (taken && !overwrite) {
    throw InputError("{} is there already.\nChoose another --out, or add --overwrite to replace it.", out.string());
  }
  const LoggedWarnings logged;
  (folder ? export_to_hub_folder : export_to_pth)(*model_, out);
}

}  // namespace detr
