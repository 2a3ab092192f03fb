// Which of a point and a comma parts the decimals, column by column.
#pragma once

#include "tables/values/column.h"

namespace detr::values {

// Makes texts of the numbers whose marks are at odds with their column or their table.
void set_odd_marks_aside(std::vector<Column>& columns, const Table& table);

// The decimal marks that a column's own numbers, or their total, show.
Marks marks_shown_by(const Column& column);

// Those that show beyond doubt, as in 1,234.50 or 3,5%, but not in 1.2.
Marks marks_proved_by(const Column& column);
Marks marks_proved_by(std::span<const Word> words);

// For when nothing else says: 1,234 is thousands in a column that also has 415 and 872.
Marks marks_hinted_by(std::span<const Column> columns);

}  // namespace detr::values
