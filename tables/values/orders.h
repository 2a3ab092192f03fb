// Which of a date's parts is its day, column by column.
#pragma once

#include "tables/values/column.h"

namespace detr::values {

// Makes texts of what only has the shape of a date, and of dates whose century is open.
void set_false_dates_aside(Column& column, const Table& table, bool is_thai);

class DateColumn {
 public:
  // In East Asia, the year usually comes first.
  DateColumn(const Column& column, bool is_east_asian);

  // The orders that the column alone settles.
  [[nodiscard]] Conventions shown() const;

  // Nothing if the column and `around` leave it more than one meaning.
  [[nodiscard]] std::optional<CellValue> value_of(const PrintedDate& date, const Conventions& around) const;

  // Whether anything around it could change its value.
  [[nodiscard]] bool is_open(const PrintedDate& date) const;

 private:
  using Ways = std::bitset<64>;  // by DateReading::way

  struct Kind {
    Ways possible = Ways().set();  // those in which all its dates can be read
    bool year_first_is_likely = false;
  };

  [[nodiscard]] Ways ways_for(char kind, const Conventions& around) const;

  std::map<char, Kind> kinds_;
};

}  // namespace detr::values
