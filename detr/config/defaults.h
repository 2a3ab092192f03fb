// The settings that a recipe starts from, and those of earlier releases.
#pragma once

#include <map>
#include <string_view>

#include "detr/architecture.h"

namespace detr {

inline constexpr int kRecipeVersion = 4;

// A file that names no architecture changes this recipe.
inline constexpr const char* kDefaultRecipe = "table";

// The files of configs/, by name.
const std::map<std::string, std::string_view>& builtin_recipes();

// A whole recipe.
Json defaults_of(const Architecture& architecture);

// Without its version, and with today's names. A setting that came after it was stored has the value that it ran with.
Json upgraded_recipe(const Settings& file);

// The same for the "model" of a run's recipe, or of a saved model.
Json with_later_model_settings(Json stored);

}  // namespace detr
