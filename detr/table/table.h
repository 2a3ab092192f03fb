// The limits of a table's grid.
#pragma once

#include "data/words/words.h"
#include "detr/tables.h"

namespace detr {

// GriTS compares every slot with every other. Real tables have under a tenth of these.
inline constexpr int kMostLines = 1000;
inline constexpr int kMostSlots = 20000;

// Throws if a grid would be too large.
void check_grid_size(int64_t rows, int64_t columns, const std::string& source);

}  // namespace detr
