#include "detr/zoo/recipes.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/json.h"
#include "base/messages.h"
#include "detr/config/defaults.h"
#include "detr/zoo/architectures.h"

namespace detr {
namespace {

Settings builtin_file(const std::string& name) { return {Json::parse(builtin_recipes().at(name)), name}; }

Settings naming_its_architecture(const Settings& file) {
  return file.json().contains("architecture") ? file : builtin_file(kDefaultRecipe);
}

Json over_defaults(const Settings& file) {
  Json recipe = defaults_of(architecture_of(naming_its_architecture(file)));
  override_settings(recipe, upgraded_recipe(file), file.source());
  return recipe;
}

Json builtin_recipe(const std::string& name) { return over_defaults(builtin_file(name)); }

Json whole_recipe(const std::string& name_or_file) {
  if (const Architecture* architecture = find_architecture(name_or_file)) return defaults_of(*architecture);
  if (builtin_recipes().contains(name_or_file)) return builtin_recipe(name_or_file);
  if (std::error_code ignored; !fs::exists(name_or_file, ignored)) {
    throw InputError("--config {}: there is no such file or built-in recipe. The built-in ones are: {}.", name_or_file,
                     fmt::join(std::views::keys(builtin_recipes()), ", "));
  }
  const Settings file(read_json_object(name_or_file), name_or_file);
  for (const Architecture* architecture : all_architectures()) {
    if (!architecture->converter.recipe_of) continue;
    if (Json recipe = architecture->converter.recipe_of(file, builtin_recipe); !recipe.is_null()) return recipe;
  }
  return over_defaults(file);
}

std::set<std::string> keys_set_by(const std::vector<std::string>& assignments) {
  std::set<std::string> keys;
  for (const std::string& assignment : assignments) {
    const Json changes = parse_assignment(assignment);
    for (const auto& [section, values] : changes.items()) {
      for (const auto& item : values.items()) keys.insert(section + '.' + item.key());
    }
  }
  return keys;
}

}  // namespace

Recipe load_recipe(const std::string& name_or_file, const std::vector<std::string>& assignments) {
  Json json = whole_recipe(name_or_file);
  const Settings unchanged(json, name_or_file);
  const Architecture& architecture = architecture_of(unchanged);
  for (const std::string& assignment : assignments) override_settings(json, parse_assignment(assignment), "--set");
  const Settings file(json, "--config " + name_or_file + (assignments.empty() ? "" : " with --set"));
  std::ignore = file.choice("architecture", {architecture.name});
  Recipe recipe = read_recipe(file, architecture);
  if (architecture.criterion) architecture.criterion(recipe.loss_settings, recipe.loss);  // checks its own keys now
  recipe.is_builtin = builtin_recipes().contains(name_or_file);
  recipe.assigned = keys_set_by(assignments);
  return recipe;
}

std::string current_form_of_recipe(std::string_view stored, const std::string& source) {
  return recipe_text(over_defaults({parse_json_object(stored, source), source}));
}

std::string recipes_for(const Architecture& architecture) {
  std::vector<std::string> names;
  for (const std::string& name : std::views::keys(builtin_recipes())) {
    if (name != architecture.name && find_architecture(name) != nullptr) continue;
    if (naming_its_architecture(builtin_file(name)).value("architecture") == architecture.name) names.push_back(name);
  }
  if (names.size() < 2) return names.empty() ? architecture.name : names[0];
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

}  // namespace detr
