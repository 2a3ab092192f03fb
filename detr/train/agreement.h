// Before a GPU is trusted, it must do one small piece of the work as the CPU does. If it does not, the plain ATen path
// is tried. If that agrees it stays selected, with a warning, and otherwise these throw.
#pragma once

#include "detr/train/step.h"

namespace detr {

void compare_prediction_with_cpu(const Model& model);

// The loss and gradients of a step, which is a replayed graph if the run's will be. The model is left as it is.
// The targets have those `fields`. `prepare` is for tests: it gets each copy of the model that stands for the device's.
using PrepareCopy = std::function<void(const Model&, Stepper&)>;
void compare_step_with_cpu(const Model& model, const Recipe& recipe, const PrepareCopy& prepare = {},
                           const std::vector<TargetField>& fields = {});

}  // namespace detr
