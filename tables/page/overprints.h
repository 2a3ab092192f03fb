// Text that is printed over other text: a copy that makes it bold, or a watermark.
#pragma once

#include <set>

#include "tables/page/sight.h"

namespace detr {

// Gives each copy a contrast of 0.
void hide_copies(std::span<const Letter> letters, Sight& sight);

// The objects that draw watermarks: text that is large, slanting or pale, and is so twice over or crosses other print.
std::set<int> find_watermarks(std::span<const Letter> letters, const Sight& sight, bool is_scan);

}  // namespace detr
