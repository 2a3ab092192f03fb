// The table model of models/table, which is built into the program so that no path to it can break.
#pragma once

#include <string_view>

namespace detr {

// A folder of this name is "./builtin".
inline constexpr const char* kBuiltinModel = "builtin";

std::string_view builtin_card();
std::string_view builtin_weights();

}  // namespace detr
