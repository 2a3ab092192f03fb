#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace detr {

inline constexpr std::array<std::string_view, 4> kResNets = {"resnet18", "resnet34", "resnet50", "resnet101"};

// Before a ResNet's tensors in a network that registers it as "backbone". These are DETR's original names.
inline constexpr std::string_view kResNetPrefix = "backbone.0.body.";

inline bool is_resnet(std::string_view backbone) { return std::ranges::find(kResNets, backbone) != kResNets.end(); }

inline bool has_bottlenecks(std::string_view backbone) { return backbone == "resnet50" || backbone == "resnet101"; }

// The blocks in each of its stages.
inline std::array<int, 4> resnet_depths(std::string_view backbone) {
  if (backbone == "resnet18") return {2, 2, 2, 2};
  return {3, 4, backbone == "resnet101" ? 23 : 6, 3};
}

}  // namespace detr
