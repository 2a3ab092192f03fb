// Digits that are no quantity.
#pragma once

#include "tables/values/column.h"

namespace detr::values {

// Makes texts of postcodes, phone, part and account numbers, versions, sections, times and powers.
void set_codes_aside(std::vector<Column>& columns, const Table& table);

}  // namespace detr::values
