// What lies behind the public classes, for the library's own use.
#pragma once

#include "detr/eval/runner.h"

namespace detr {

struct Internals {
  static const Recipe& of(const Config& config) { return *config.recipe_; }
  static const Runner& of(const Detector& detector) { return *detector.runner_; }
};

// The library with libtorch and the one without each have their own.
Runner load_runner(const std::string& model, const std::string& device);

Runner onnx_runner(const std::string& model, const std::string& device);

// Throws if ONNX Runtime runs it. `purpose` is such as "save".
const Model& network_of(const Detector& detector, const char* purpose);

}  // namespace detr
