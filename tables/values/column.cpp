#include "tables/values/column.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "tables/table.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

constexpr size_t kLongestValue = 100;  // in bytes, of which another script's digit has up to four

std::string shortened(const std::string& text) {
  constexpr size_t kMostLetters = 40;
  const std::u32string codes = code_points(single_spaced(text));
  return utf8_of(codes.substr(0, kMostLetters)) + (codes.size() > kMostLetters ? "..." : "");
}

// The end that says what it is, which keeps patterns quick.
std::string name_in(const std::string& text) {
  return plain_form(std::string_view(text).substr(text.size() - std::min(text.size(), 2 * kLongestValue)));
}

void add_entry(Column& column, Entry entry) {
  if (entry.text.size() <= kLongestValue && has_digit(entry.text)) {
    if (std::optional<PrintedNumber> number = parse_printed_number(entry.text)) {
      column.numbers.push_back({std::move(entry), std::move(*number)});
      return;
    }
    if (std::optional<PrintedDate> date = parse_printed_date(entry.text)) {
      column.dates.push_back({std::move(entry), std::move(*date)});
      return;
    }
  }
  entry.text.resize(std::min(entry.text.size(), kLongestValue));
  column.texts.push_back(std::move(entry));
}

}  // namespace

void Column::keep_as_text(const std::function<bool(const NumberEntry&)>& chosen, const Table& table,
                          std::string_view reason) {
  std::vector<int> cells;
  for (NumberEntry& entry : numbers) {
    if (!chosen(entry)) continue;
    entry.is_explained = true;
    cells.push_back(entry.cell);
    texts.push_back(static_cast<const Entry&>(entry));
  }
  std::erase_if(numbers, [](const NumberEntry& entry) { return entry.is_explained; });
  if (!cells.empty() && !reason.empty()) doubts.push_back(doubt_about(table, cells, reason));
}

std::vector<Column> columns_of(const Table& table) {
  std::vector<Column> columns(table.columns());
  const int header_rows = table.header_rows();
  for (int i = 0; i < table.columns(); ++i) {
    columns[i].index = i;
    columns[i].heading = name_in(heading_of(table, std::max(header_rows, 1), i));  // a header may not be marked
  }
  for (int i = 0; i < std::ssize(table.cells()); ++i) {
    const Cell& cell = table.cells()[i];
    if (cell.column_header || cell.projected_row_header || cell.text.empty()) continue;
    const auto [row, column] = std::pair(cell.rows.first, cell.columns.first);
    add_entry(columns[column],
              {i, row, plain_form(cell.text), column > 0 ? name_in(table.at(row, column - 1).text) : ""});
  }
  return columns;
}

std::string place_of(const Table& table, int cell) {
  const Cell& own = table.cells()[cell];
  const std::string heading = shortened(heading_of(table, table.header_rows(), own.columns.first));
  return fmt::format("Row {}, column {}{}{}", own.rows.first + 1, own.columns.first + 1,
                     heading.empty() ? "" : " (\"" + heading + "\")",
                     own.page > 0 ? fmt::format(", on page {}", own.page) : "");
}

std::string doubt_about(const Table& table, std::span<const int> cells, std::string_view reason) {
  return fmt::format(
      "{}: \"{}\" {} text, since {}.", place_of(table, cells[0]), shortened(table.cells()[cells[0]].text),
      cells.size() == 1 ? "stays" : fmt::format("and {} more in the column stay", cells.size() - 1), reason);
}

}  // namespace detr::values
