// What is known of the published DETR and Table Transformer models, whose .pth files describe nothing.
#pragma once

#include "detr/config/model_card.h"
#include "detr/models/detr/options.h"

namespace detr {

struct Published {
  std::string title;
  Resizing resizing;
  std::vector<std::string> classes;
};

// The published model with this backbone and number of classes. `version_1_1` of Table Transformer's structure
// model has the same tensors as the first, and expects a tighter crop.
std::optional<Published> published_like(const DetrOptions& options, int64_t classes, bool version_1_1);

// For a model that says nothing of its own: the structure model's if norms come first, else DETR's.
Resizing usual_resizing(const DetrOptions& options);

// With the classes numbered.
Json detr_card(const DetrOptions& options, const Resizing& resizing, const std::vector<std::string>& classes);

std::string describe(const Resizing& resizing);

}  // namespace detr
