// Where a user's module meets ours.
#pragma once

#include "detr/custom.h"
#include "detr/model/predictions.h"

namespace detr {

inline std::string shape_text(const at::Tensor& tensor) {
  return tensor.defined() ? c10::str(tensor.sizes()) : "no tensor";
}

// With layers in front. Throws, naming `owner`, if a shape is wrong.
Predictions checked(const Outputs& outputs, const std::string& owner, int64_t images, int64_t logits);

}  // namespace detr
