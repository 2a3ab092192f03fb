// Public API: models that ONNX Runtime runs, on the CPU. Link detr::tables, which needs no libtorch.
#pragma once

#include "predict/predictor.h"

namespace detr {

// Of "builtin", "builtin-pages", "builtin-layout", or a file from `detr export --to onnx`. An image has that many
// threads, and 0 is one a core.
Predictor onnx_predictor(const std::string& model, int threads = 0);

// Loads such models, each once, and shares pages out among that many threads.
Backend onnx_backend(int threads = 0);

}  // namespace detr
