// Loading, saving and exporting the models that libtorch runs.
#include "base/messages.h"
#include "base/unfinished.h"
#include "detr/api/internals.h"
#include "detr/eval/detect.h"
#include "detr/onnx/export.h"
#include "detr/runtime/devices.h"
#include "detr/runtime/warnings.h"
#include "detr/train/agreement.h"
#include "detr/zoo/export.h"
#include "detr/zoo/hub/hub.h"
#include "detr/zoo/layout.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

void check_export_path(ExportFormat format, const fs::path& out, const fs::path& source, bool overwrite) {
  const bool folder = format == ExportFormat::kHuggingFace;
  if (folder ? is_file(out) : is_folder(out)) {
    throw InputError(
        "--out {}: {}.\nChoose another path.", out.string(),
        folder ? "--to hf writes a folder, and this is a file" : "the export is a file, and this is a folder");
  }
  for (const fs::path& file : {out, out / kCardFile, out / kWeightsFile}) {
    if (!is_part_of_model(file, source)) continue;
    throw InputError("--out {}: {} is part of the model that is being exported.\nChoose another path.", out.string(),
                     file.string());
  }
  const bool taken = folder ? is_file(out / kCardFile) || is_file(out / kWeightsFile) : is_file(out);
  if (taken && !overwrite && !has_unfinished_mark(out)) {
    throw InputError("{} is there already.\nChoose another --out, or add --overwrite to replace it.", out.string());
  }
}

}  // namespace

Runner load_runner(const std::string& model, const std::string& device) {
  const LoggedWarnings logged;
  std::string chosen = choose_device(device);
  const fs::path source = locate_model(model);
  const Checkpoint stored = read_checkpoint(source);
  if (stored.card && reads_layout(stored.card->model)) chosen = "cpu";
  Runner runner = runner_of(Model(stored, chosen));
  if (chosen != "cpu") compare_prediction_with_cpu(*runner.model);
  if (chosen == "cpu") runner.predictor.allow_forks([] { set_thread_count(1); });  // OpenMP's threads are not there
  runner.source = source;
  return runner;
}

const Model& network_of(const Detector& detector, const char* purpose) {
  if (const auto& model = Internals::of(detector).model) return *model;
  throw InputError("{}: an ONNX model can only predict.\nGive the run or the folder that it was exported from.",
                   purpose);
}

void Detector::save(const fs::path& folder) const {
  const Model& model = network_of(*this, "save");
  replace_files(folder, [&](const fs::path& staged) { model.save(staged); });
}

void Detector::export_to(ExportFormat format, const fs::path& out, bool overwrite) const {
  const Model& model = network_of(*this, "export");
  check_export_path(format, out, runner_->source, overwrite);
  const LoggedWarnings logged;
  if (format == ExportFormat::kHuggingFace) {
    export_to_hub_folder(model, out);
    model.save_trained_on(out);
  } else if (format == ExportFormat::kPth) {
    export_to_pth(model, out);
  } else {
    const std::string weights = format == ExportFormat::kBuiltin ? read_bytes(runner_->source / kWeightsFile) : "";
    write_file(out, onnx_file_of(model, weights), /*durable=*/true);
  }
}

}  // namespace detr
