#include "detr/zoo/export.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/unfinished.h"
#include "detr/network.h"
#include "detr/weights/tensor_files.h"

namespace detr {
namespace {

const Converter& exporter_of(const Model& model) {
  const ModelOptions& options = model.card().model;
  const Converter& converter = options.architecture->converter;
  if (converter.exports && converter.exports(options.settings)) return converter;
  throw InputError(
      "neither transformers nor DETR's code can run this {} model{}.\nIts folder already holds safetensors. For "
      "Python, train with --config tatr-structure, tatr-detection, detr-r50, rfdetr-n, rtdetr-r18 or dfine-n.",
      options.architecture->name, converter.exports ? ", which has custom parts" : "");
}

}  // namespace

void export_to_hub_folder(const Model& model, const fs::path& folder) {
  const Converter& converter = exporter_of(model);
  replace_files(folder, [&](const fs::path& staged) {
    converter.export_to_hub(staged, {to_json(model.card()), folder.string()}, model.network().state());
  });
}

void export_to_pth(const Model& model, const fs::path& file) {
  exporter_of(model);
  write_pth(file, model.network().state(), json_text(to_json(model.card())));
}

}  // namespace detr
