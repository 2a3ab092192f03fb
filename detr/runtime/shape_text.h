#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// For a message.
inline std::string shape_text(const at::Tensor& tensor) {
  return tensor.defined() ? c10::str(tensor.sizes()) : "no tensor";
}

}  // namespace detr
