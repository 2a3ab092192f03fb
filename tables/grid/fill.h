#pragma once

#include "tables/grid/lines.h"

namespace detr {

// Puts each word into the cell that holds most of it, in reading order, and gives the cells their boxes: the edges
// of a row or column are those of its text, where it has any.
void fill_cells(Table& table, const Grid& grid, const std::vector<Word>& words, bool joins_hyphens);

}  // namespace detr
