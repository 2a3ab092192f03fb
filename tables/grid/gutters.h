// Columns that the model took for one, told apart by the white space between their words.
#pragma once

#include "tables/grid/lines.h"

namespace detr {

// Divides a column wherever a wide gap runs down through all its words, and nearly every row has words on both sides.
// With `moves_edges`, an edge through the words of most rows gives way to such a gap, if no column is lost by that.
void split_at_gutters(Lines& columns, const Lines& rows, const std::vector<Word>& words, bool moves_edges);

// Divides a row below the first that has several lines of figures, each with a label of its own.
void split_stacked_figures(Lines& rows, const Lines& columns, const std::vector<Word>& words);

}  // namespace detr
