// One text as a date, in each way that it can be read.
#pragma once

#include <optional>
#include <vector>

#include "tables/cell_value.h"
#include "tables/values/locales.h"

namespace detr::values {

// The kinds of date whose order is never in doubt. Any other's kind is the sign between its parts.
inline constexpr char kNamedMonth = 'm', kWholeYearFirst = 'y';

struct DateReading {
  int way;  // a DateOrder, or for a named month its language
  CellValue value;
  bool century_is_open = false;
};

struct PrintedDate {
  char kind = 0;
  std::vector<DateReading> readings;  // none if it only has the shape of a date, as 20-45-67 has
  bool has_short_year = false, ends_in_dot = false;
  int first = 0, last = 0;  // of its parts, if they are numbers
};

// Of a text in plain_form.
std::optional<PrintedDate> parse_printed_date(const std::string& text);

}  // namespace detr::values
