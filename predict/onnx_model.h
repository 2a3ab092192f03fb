// An ONNX model with all that its card says, for the library's own use.
#pragma once

#include "predict/onnx.h"
#include "predict/onnx_card.h"

namespace detr {

bool is_onnx_file(const std::string& model);

struct OnnxModel {
  std::shared_ptr<const OnnxCard> card;
  Predictor predictor;
};

// `threads` says how many an image may have, unless images are being shared out.
OnnxModel load_onnx(const std::string& model, const std::function<int()>& threads);

// Loads what each worker that is forked from now on would else load for itself. It throws nothing.
void prepare_onnx_for_workers();

}  // namespace detr
