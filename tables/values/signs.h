// Brackets, dashes and triangles that may not mean "less than 0".
#pragma once

#include "tables/values/column.h"

namespace detr::values {

// Makes texts of standard errors, shares, notes' numbers and years in brackets, and of open ranges such as "65-".
void set_doubtful_signs_aside(std::vector<Column>& columns, const Table& table, bool is_east_asian);

}  // namespace detr::values
