#pragma once

#include "detr/table/lines.h"

namespace detr {

// The columns and the rows, by Axis.
using Grid = std::array<Lines, 2>;

// Puts each word into the cell that holds most of it, in reading order, and gives the cells their boxes: the edges
// of a row or column are those of its text, where it has any.
void fill_cells(Table& table, const Grid& grid, const std::vector<Word>& words, bool joins_hyphens);

// In reading order. If the `known` words of the text round it are given, a word that a hyphen breaks over two lines is
// joined.
std::string text_of(std::vector<Word> words, std::span<const Word> known);

}  // namespace detr
