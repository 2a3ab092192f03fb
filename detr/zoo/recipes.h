// From a name or a file to a recipe.
#pragma once

#include "detr/config/recipe.h"

namespace detr {

// A built-in recipe, an architecture or a file, changed by "key.path=value"s. A file need only hold what differs from
// its architecture's defaults.
Recipe load_recipe(const std::string& name_or_file, const std::vector<std::string>& assignments = {});

// A recipe that an earlier release may have stored, with today's names and keys.
std::string current_form_of_recipe(std::string_view stored, const std::string& source);

// What to give --config for a model of this architecture, as "a, b or c".
std::string recipes_for(const Architecture& architecture);

}  // namespace detr
