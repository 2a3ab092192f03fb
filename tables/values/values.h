// The numbers and dates of one table. Each is read by its column, or else by the table, or else by the document.
#pragma once

#include "tables/values/orders.h"

namespace detr::values {

class TableValues {
 public:
  explicit TableValues(const Table& table);

  // What the table tells the rest of its document.
  [[nodiscard]] const Conventions& shown() const { return shown_; }

  // Whether it has a cell that the rest of the document could decide.
  [[nodiscard]] bool is_open() const;

  // Gives the table that it was made from its values, and adds to its doubts. What is `given`, by a locale, takes the
  // place of what the `document` shows.
  void write(ExtractedTable& found, const Conventions& document, const Conventions& given) const;

 private:
  [[nodiscard]] Marks marks_for(const Column& column, const Marks& around) const;

  std::vector<Column> columns_;
  std::vector<DateColumn> dates_;  // one for each column
  Conventions shown_;
  Marks proved_, hinted_;
};

}  // namespace detr::values
