#include "detr/zoo/export.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/model/network.h"
#include "detr/models/detr/hub_config.h"
#include "detr/models/detr/tensor_names.h"

namespace detr {
namespace {

const DetrOptions& exportable(const Model& model) {
  if (is_published_detr(model.card().model)) return std::get<DetrOptions>(model.card().model);
  throw InputError(
      "this is {} model, which neither transformers nor DETR's code can run.\nIts folder already holds "
      "safetensors. For Python, train with --config tatr-structure, tatr-detection or detr-r50.",
      is_axial(model.card().model) ? "an axial" : "a custom");
}

}  // namespace

void export_to_hub_folder(const Model& model, const fs::path& folder) {
  const BackboneNaming naming = needs_timm(exportable(model)) ? BackboneNaming::kTimm : BackboneNaming::kTransformers;
  write_safetensors(folder / kWeightsFile, with_hub_names(model.network().state(), naming));
  write_hub_card(folder, model.card());
}

void export_to_pth(const Model& model, const fs::path& file) {
  exportable(model);
  write_pth(file, model.network().state(), json_text(to_json(model.card())));
}

}  // namespace detr
