// For a build without ONNX Runtime's headers.
#include "base/error.h"
#include "predict/onnx_session.h"

namespace detr {

bool has_onnx_runtime() { return false; }

void preload_onnx_runtime() {}

void OnnxSession::prepare() const {}

std::vector<OnnxTensor> OnnxSession::run(const OnnxInputs& /*inputs*/, std::vector<const char*> /*outputs*/,
                                         int /*threads*/) const {
  throw Error(source_ + ": this build has no ONNX Runtime.\nBuild with -DDETR_ONNXRUNTIME=PATH/libonnxruntime.so.");
}

}  // namespace detr
