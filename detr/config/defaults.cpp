#include "detr/config/defaults.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"

namespace detr {
namespace {

struct RenamedSetting {
  const char *section, *before, *now;
};

constexpr std::array<RenamedSetting, 4> kRenamedSettings = {{{"train", "average", "ema_span"},
                                                             {"optimizer", "backbone_share", "backbone_lr_scale"},
                                                             {"optimizer", "muon_share", "muon_lr_scale"},
                                                             {"optimizer", "decay_share", "decay_fraction"}}};

Json shared_defaults(const Architecture& architecture) {
  Json recipe = Json::parse(builtin_recipes().at("tatr-structure"));
  recipe["architecture"] = architecture.name;
  recipe["model"] = Json::object();
  recipe["loss"]["auxiliary"] = true;
  if (architecture.images == ImageKind::kGrey) {
    const Json table = Json::parse(builtin_recipes().at(kDefaultRecipe));
    for (const char* section : {"preprocessing", "augmentation"}) recipe[section] = table[section];
  }
  return recipe;
}

}  // namespace

const std::map<std::string, std::string_view>& builtin_recipes() {
  static const std::map<std::string, std::string_view> recipes = {
#include "builtin_recipes.inc"
  };
  return recipes;
}

Json defaults_of(const Architecture& architecture) {
  const std::string source = fmt::format("the defaults of \"{}\"", architecture.name);
  const Settings own(parse_json_object(architecture.defaults, source), source);
  if (own.has("architecture")) {
    std::ignore = own.choice("architecture", {architecture.name});
    return own.json();
  }
  Json recipe = shared_defaults(architecture);
  for (const char* open_section : {"model", "loss"}) {
    if (own.has(open_section)) recipe[open_section].update(own.section(open_section).json());
  }
  change_recipe(recipe, own.json(), source);
  return recipe;
}

void change_recipe(Json& recipe, Json changes, const std::string& source) {
  for (const auto& [section, before, now] : kRenamedSettings) {
    if (!changes.contains(section) || !changes[section].contains(before)) continue;
    Json& keys = changes[section];
    if (keys.contains(now)) {
      throw InputError("{0}: \"{1}.{2}\" is the earlier name of \"{1}.{3}\", and both are set.\nRemove the first.",
                       source, section, before, now);
    }
    const Json value = keys[before];
    keys.erase(before);
    keys[now] = value;
  }
  override_settings(recipe, changes, source);
}

}  // namespace detr
