// The settings that a recipe starts from, and how a file or --set changes them.
#pragma once

#include <map>
#include <string_view>

#include "detr/architecture.h"

namespace detr {

// A file that names no architecture changes this recipe.
inline constexpr const char* kDefaultRecipe = "table";

// The files of configs/, by name.
const std::map<std::string, std::string_view>& builtin_recipes();

// A whole recipe.
Json defaults_of(const Architecture& architecture);

// override_settings, which also takes the names that settings had in earlier releases.
void change_recipe(Json& recipe, Json changes, const std::string& source);

}  // namespace detr
