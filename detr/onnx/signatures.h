// What each kind of network takes and gives as ONNX, and examples of it.
#pragma once

#include "detr/onnx/trace.h"
#include "detr/zoo/model.h"
#include "predict/onnx_inputs.h"

namespace detr::onnx {

struct Signature {
  // Those that are traced, and then those that the result is checked on, which have other sizes.
  std::vector<OnnxInputs> examples;
  std::vector<const char*> outputs;
  std::map<std::string, std::vector<std::string>> axes;  // of each input and output, for those that are free
  std::function<Tensors(const Tensors&)> forward;
  // Of an example's outputs in ONNX Runtime, the share that are the model's own.
  std::function<double(size_t example, const Tensors& found)> share_agreeing;
};

// With `one_image`, the batch is not free.
Signature picture_signature(const Model& model, const OnnxCard& card, bool one_image);

// It also sets the card's encoded_width.
Signature layout_signature(const Model& model, OnnxCard& card);

// Copies.
at::Tensor tensor_of(const OnnxTensor& given);
Tensors tensors_of(const OnnxInputs& inputs);

}  // namespace detr::onnx
