#include "detr/config/model_options.h"

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace detr {

ModelOptions read_model_options(const Settings& file, const Architecture& architecture) {
  const Settings model = file.section("model");
  return {&architecture, model, architecture.describe ? architecture.describe(model) : Traits()};
}

Preprocessing read_preprocessing(const Settings& section, ImageKind kind) {
  if (kind == ImageKind::kGrey) return read_text_scaling(section);
  return read_resizing(section);
}

ModelOptions fitted_to(const ModelOptions& options, const std::vector<Category>& classes) {
  const Architecture& architecture = *options.architecture;
  if (!architecture.fit_to_classes) return options;
  const std::string source = "fit_to_classes of " + architecture.name;
  Json file = {{"model", options.settings.json()}};
  for (const std::string& change : architecture.fit_to_classes(classes)) {
    override_settings(file, parse_assignment(change), source);
  }
  return read_model_options({file, source}, architecture);
}

}  // namespace detr
