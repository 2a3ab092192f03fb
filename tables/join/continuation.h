// What tells that a page goes on with the last page's table.
#pragma once

#include "tables/tables.h"

namespace detr {

// How many of the first rows of `next` repeat the head of `first`, with any line such as "in thousands" above them.
int count_repeated_rows(const Table& first, const Table& next);

// `first` is the table's first part, and `last` its latest.
bool continues(const ExtractedTable& first, const ExtractedTable& last, const ExtractedTable& next);

// Whether that row of `next` is the rest of the last one of `last`.
bool is_rest_of_row(const Table& last, const Table& next, int row);

// The rows at the top of a page that fit the columns of `last`, and are too few to be found as a table. `above` are the
// words above all of the page's tables, and `before` the words of the page before, whose running head is no row.
Table stray_rows(const Table& last, std::span<const Word> above, std::span<const Word> before);

}  // namespace detr
