// Runs a libtorch model on one image, or on many.
#pragma once

#include "detr/eval/runner.h"
#include "detr/zoo/model.h"

namespace detr {

// The weights must not change while it lives.
Runner runner_of(const Model& model);

// As Detector::detect_each, for a GPU.
void detect_in_batches(const Model& model, size_t count, const Detector::Read& read, const Detector::Found& found);

}  // namespace detr
