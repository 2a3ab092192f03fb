// A table's columns, as what each of their cells may be.
#pragma once

#include "tables/tables.h"
#include "tables/values/date.h"
#include "tables/values/number.h"

namespace detr::values {

// A cell of the body that has text.
struct Entry {
  int cell = 0, row = 0;
  std::string text, label;    // in plain_form: its own, and that of the cell to its left
  bool is_explained = false;  // it stays text for a known reason, which needs no further doubt
};

struct NumberEntry : Entry {
  PrintedNumber number;
};

struct DateEntry : Entry {
  PrintedDate date;
};

struct Column {
  int index = 0;
  std::string heading;  // in plain_form
  std::vector<NumberEntry> numbers;
  std::vector<DateEntry> dates;
  std::vector<Entry> texts;
  std::vector<std::string> doubts;

  // Makes texts of the numbers that are chosen. With a reason, a doubt says so.
  void keep_as_text(const std::function<bool(const NumberEntry&)>& chosen, const Table& table,
                    std::string_view reason = {});
};

// A cell that spans columns is in the first.
std::vector<Column> columns_of(const Table& table);

// As: Row 3, column 2 ("Price"). Both are counted from 1, with the header's rows.
std::string place_of(const Table& table, int cell);

// The sentence for cells of one column that stay text for one reason. There must be some.
std::string doubt_about(const Table& table, std::span<const int> cells, std::string_view reason);

}  // namespace detr::values
