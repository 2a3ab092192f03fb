// The limits of a table's grid, and changes to a whole table.
#pragma once

#include <functional>

#include "data/words/scripts.h"
#include "data/words/words.h"
#include "tables/geometry.h"
#include "tables/tables.h"

namespace detr {

// GriTS compares every slot with every other. Real tables have under a tenth of these.
inline constexpr int kMostLines = 1000;
inline constexpr int kMostSlots = 20000;

inline Range range_of(const Cell& cell, Axis axis) { return axis == kDown ? cell.rows : cell.columns; }
inline Range& range_of(Cell& cell, Axis axis) { return axis == kDown ? cell.rows : cell.columns; }

// Throws if a grid would be too large.
void check_grid_size(int64_t rows, int64_t columns, const std::string& source);

// The texts of a column in the first rows, joined by " / ".
std::string heading_of(const Table& table, int header_rows, int column);

void map_boxes(ExtractedTable& found, const std::function<Box(const Box&)>& map);

// Which way up it stands, by its cells' boxes.
Turn turn_of_table(const ExtractedTable& found);

// Takes the runs of dots off the ends of each cell's text, where they lead from one cell to the next.
void drop_leaders(Table& table);

}  // namespace detr
