#include "detr/zoo/architectures.h"

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "detr/config/defaults.h"
#include "detr/config/registry.h"
#include "detr/models/architectures.h"

namespace detr {
namespace {

// Released programs may have registered any name that was not built in at first, so theirs hides a later one of ours.
constexpr std::array kFirstRecipes = {"detr-r50",    "table",          "table-detection",
                                      "table-words", "tatr-detection", "tatr-structure"};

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

// The first release's, and the program's own.
Architectures& architectures() {
  static Architectures known({axial_architecture(), detr_architecture()});
  return known;
}

const Architectures& later_architectures() {
  static const Architectures known({dfine_architecture(), rtdetr_architecture(), vit_architecture()});
  return known;
}

std::vector<std::string> architecture_names() {
  std::vector<std::string> names = architectures().names();
  for (const std::string& name : later_architectures().names()) {
    if (architectures().find(name) == nullptr) names.push_back(name);
  }
  return names;
}

}  // namespace

void register_architecture(Architecture architecture) {
  if (std::ranges::count(kFirstRecipes, architecture.name) > 0)
    throw InputError("the architecture \"{}\": the name is taken by a recipe.", architecture.name);
  architectures().admit(std::move(architecture));
}

const Architecture* find_architecture(const std::string& name) {
  const Architecture* found = architectures().find(name);
  return found != nullptr ? found : later_architectures().find(name);
}

std::vector<const Architecture*> all_architectures() {
  std::vector<const Architecture*> all;
  for (const std::string& name : architecture_names()) all.push_back(find_architecture(name));
  return all;
}

const Architecture& architecture_of(const Settings& file) {
  return *find_architecture(architectures().read_name(file, "architecture", architecture_names()));
}

ModelCard parse_model_card(const Json& json, const std::string& source) {
  const Settings card(json, source);
  card_version(card);
  return read_model_card(card, architecture_of(card));
}

}  // namespace detr
