// Public API: what a cell's text means as a number or a date.
#pragma once

#include <string>
#include <variant>

namespace detr {

struct CellValue {
  std::variant<double, std::string> content;  // a number, with 5% as 0.05; or a date, as 2025-03-31
  std::string format;                         // a spreadsheet's code for how it was printed, such as #,##0.00

  bool operator==(const CellValue&) const = default;
};

}  // namespace detr
