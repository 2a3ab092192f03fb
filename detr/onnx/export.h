// Any model as ONNX: docs/onnx.md.
#pragma once

#include "detr/zoo/model.h"

namespace detr {

// The file's bytes, once ONNX Runtime has given the model's own results with them.
//
// With the bytes of its model.safetensors, it is a built-in model's graph instead: one that reads its weights from
// there, takes one image at a time, and calls our own kernels.
std::string onnx_file_of(const Model& model, std::string_view shared_weights = {});

}  // namespace detr
