#include "detr/zoo/architectures.h"

#include <ATen/core/Tensor.h>

#include <nlohmann/json.hpp>

#include "detr/config/defaults.h"
#include "detr/config/registry.h"
#include "detr/models/architectures.h"

namespace detr {
namespace {

class Architectures : public Registry<Architecture> {
 public:
  explicit Architectures(std::vector<Architecture> built_in) : Registry("register_architecture or register_model", {}) {
    for (Architecture& architecture : built_in) admit(std::move(architecture));
  }

  void admit(Architecture architecture) {
    const std::string name = architecture.name;
    const auto require = [&](bool holds, std::string_view fault) {
      if (!holds) throw InputError("the architecture \"{}\": {}.", name, fault);
    };
    const Converter& converter = architecture.converter;
    const bool imports = converter.recognises && converter.with_own_names && converter.card_of;
    require(architecture.network != nullptr, "`network` is empty");
    require(imports || (!converter.recognises && !converter.with_own_names && !converter.card_of &&
                        converter.hub_types.empty()),
            "to read published weights, its converter needs all of recognises, with_own_names and card_of");
    require(!converter.exports == !converter.export_to_hub, "its converter needs both exports and export_to_hub");
    defaults_of(architecture);  // throws if they are not a recipe's
    add(name, std::move(architecture));
  }
};

Architectures& architectures() {
  static Architectures known({axial_architecture(), detr_architecture(), dfine_architecture(), layout_architecture(),
                              rfdetr_architecture(), rtdetr_architecture(), vit_architecture()});
  return known;
}

}  // namespace

void register_architecture(Architecture architecture) {
  if (builtin_recipes().contains(architecture.name))
    throw InputError("the architecture \"{}\": the name is taken by a recipe.", architecture.name);
  architectures().admit(std::move(architecture));
}

const Architecture* find_architecture(const std::string& name) { return architectures().find(name); }

std::vector<const Architecture*> all_architectures() {
  std::vector<const Architecture*> all;
  for (const std::string& name : architectures().names()) all.push_back(find_architecture(name));
  return all;
}

const Architecture& architecture_of(const Settings& file) {
  return *find_architecture(architectures().read_name(file, "architecture"));
}

ModelCard parse_model_card(const Json& json, const std::string& source) {
  const Settings card(json, source);
  card_version(card);
  return read_model_card(card, architecture_of(card));
}

}  // namespace detr
