// What lies behind the public classes, for the library's own use.
#pragma once

#include "detr/detr.h"

namespace detr {

struct Internals {
  static const Recipe& of(const Config& config) { return *config.recipe_; }
  static const Model& of(const Detector& detector) { return *detector.model_; }
};

}  // namespace detr
