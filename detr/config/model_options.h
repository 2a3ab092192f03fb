// Which model: an architecture, with its settings.
#pragma once

#include "detr/architecture.h"
#include "predict/preprocessing.h"

namespace detr {

struct ModelOptions {
  const Architecture* architecture;
  Settings settings;  // the "model" section
  Traits traits;

  // Whether there is a last logit for "no object".
  [[nodiscard]] bool uses_softmax() const { return traits.class_cost == ClassCost::kSoftmax; }
  [[nodiscard]] int64_t logits_for(int64_t classes) const { return classes + (uses_softmax() ? 1 : 0); }
};

// From a whole recipe or model card.
ModelOptions read_model_options(const Settings& file, const Architecture& architecture);

Preprocessing read_preprocessing(const Settings& section, ImageKind kind);

// With the changes that the architecture makes for these classes.
ModelOptions fitted_to(const ModelOptions& options, const std::vector<Category>& classes);

}  // namespace detr
