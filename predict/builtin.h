// The models of models/, which are built into the program so that no path to them can break.
#pragma once

#include <optional>
#include <string_view>

namespace detr {

struct BuiltinModel {
  std::string_view card, weights;
  std::string_view graph;  // ONNX, which reads the same weights
};

// "builtin", "builtin-pages" or "builtin-layout". A folder of such a name is "./builtin".
std::optional<BuiltinModel> builtin_model(std::string_view name);

}  // namespace detr
