// Between a table and its labels. tables.h has label_table, which goes the other way.
#pragma once

#include "tables/geometry.h"
#include "tables/tables.h"

namespace detr {

// Halfway between the cells of a level table: one more than there are lines, and rising.
std::vector<double> edges_along(Axis axis, const Table& table);

// table_parts_of, but it throws, naming `owner`, if there are no rows and columns.
std::vector<int> require_table_parts(const std::vector<Category>& categories, const std::string& owner);

// Those that are parts of a table, with TableParts for categories.
std::vector<Detection> as_table_parts(std::vector<Detection> detections, const std::vector<int>& parts);

Table table_of_labels(const Sample& sample, const std::vector<int>& parts, const std::vector<Word>& words);

}  // namespace detr
