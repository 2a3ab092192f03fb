// From a layout model's answers to tables. Each choice is the one that the answers support most: docs/layout.md.
#pragma once

#include "tables/layout/placed.h"

namespace detr {

// A page with more is left to the models that see pictures.
inline constexpr size_t kMostPhrases = 8000;

inline constexpr double kUsualLayoutThreshold = 0.5;

// The largest first. `threshold` is the chance from which a phrase counts as a table's; at 0 all make one table.
std::vector<PlacedTable> read_layout(const LayoutModel& model, std::span<const PagePhrase> phrases, double threshold);

}  // namespace detr
