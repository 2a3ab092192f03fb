// A layout model, as tables/ runs it.
#pragma once

#include "detr/zoo/model.h"
#include "predict/page_graph.h"

namespace detr {

bool reads_layout(const ModelOptions& model);

// Null for a model of pictures.
std::shared_ptr<const LayoutModel> layout_model_of(const Model& model);

}  // namespace detr
