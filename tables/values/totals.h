// Totals that do not add up.
#pragma once

#include "tables/tables.h"
#include "tables/values/number.h"

namespace detr::values {

// A sentence for each total, of a column or a row, that is not its sum though nearly all those beside it are.
// `figures` has one for each of the table's cells that is a number.
std::vector<std::string> doubts_about_totals(const Table& table, std::span<const std::optional<Figure>> figures);

}  // namespace detr::values
