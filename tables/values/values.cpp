#include "tables/values/values.h"

#include "tables/values/codes.h"
#include "tables/values/marks.h"
#include "tables/values/pattern.h"
#include "tables/values/signs.h"
#include "tables/values/totals.h"

namespace detr {
namespace values {
namespace {

bool has_script(const Table& table, const Pattern& script) {
  return std::ranges::any_of(table.cells(), [&](const Cell& cell) { return script.occurs_in(cell.text); });
}

bool has_ambiguous_number(const Column& column) {
  return std::ranges::any_of(column.numbers, [](const NumberEntry& entry) { return entry.number.is_ambiguous(); });
}

// The few cells of a column of values that look like one and are none, which a sum would silently leave out.
std::vector<int> strays_in(const Column& column, const Table& table) {
  static const Pattern wordy(R"(\p{L}.*\p{L})");
  std::vector<int> cells;
  for (const Entry& entry : column.texts) {
    const bool looks_so = has_digit(entry.text) || entry.text.find("\uFFFD") != std::string::npos;
    if (looks_so && !entry.is_explained && entry.row > 0 && table.cells()[entry.cell].columns.size() == 1 &&
        !wordy.occurs_in(entry.text))
      cells.push_back(entry.cell);
  }
  std::ranges::sort(cells);
  return 2 * cells.size() <= column.numbers.size() + column.dates.size() ? cells : std::vector<int>();
}

// Returns the cells that it must leave.
std::vector<int> write_numbers(const Column& column, Marks marks, Table& table,
                               std::span<std::optional<Figure>> figures) {
  std::vector<int> left;
  for (const NumberEntry& entry : column.numbers) {
    const PrintedNumber& number = entry.number;
    if (number.is_ambiguous() && marks.count() != 1) {
      left.push_back(entry.cell);
      continue;
    }
    const Figure figure = number.figures.at(marks[kComma] ? kComma : kPoint).value_or(number.likeliest());
    figures[entry.cell] = figure;
    table.set_value(entry.cell, CellValue{figure.number, number.format(figure)});
  }
  return left;
}

std::vector<int> write_dates(const Column& column, const DateColumn& dates, const Conventions& around, Table& table) {
  std::vector<int> left;
  for (const DateEntry& entry : column.dates) {
    std::optional<CellValue> value = dates.value_of(entry.date, around);
    if (!value) left.push_back(entry.cell);
    table.set_value(entry.cell, std::move(value));
  }
  return left;
}

}  // namespace

TableValues::TableValues(const Table& table) : columns_(columns_of(table)) {
  static const Pattern east_asian(R"([\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}])");
  static const Pattern thai(R"(\p{Thai})");
  const bool is_east_asian = has_script(table, east_asian);
  const bool is_thai = has_script(table, thai);
  set_codes_aside(columns_, table);
  set_doubtful_signs_aside(columns_, table, is_east_asian);
  for (const Column& column : columns_) {  // before the odd ones go, which are a reason to doubt the others
    shown_.marks |= marks_shown_by(column);
    proved_ |= marks_proved_by(column);
  }
  set_odd_marks_aside(columns_, table);
  for (Column& column : columns_) {
    set_false_dates_aside(column, table, is_thai);
    shown_.add(dates_.emplace_back(column, is_east_asian).shown());
  }
  hinted_ = marks_hinted_by(columns_);
}

bool TableValues::is_open() const {
  return std::ranges::any_of(columns_, [&](const Column& column) {
    const auto is_open_date = [&](const DateEntry& entry) { return dates_[column.index].is_open(entry.date); };
    return (has_ambiguous_number(column) && marks_for(column, Marks().set()).count() != 1) ||
           std::ranges::any_of(column.dates, is_open_date);
  });
}

Marks TableValues::marks_for(const Column& column, const Marks& around) const {
  if (const Marks own = marks_shown_by(column); own.any()) return own;
  if (shown_.marks.count() == 1 && proved_ == shown_.marks) return proved_;
  return around.any() ? around : hinted_;
}

void TableValues::write(ExtractedTable& found, const Conventions& document, const Conventions& given) const {
  Table& table = found.table;
  Conventions around{given.marks.any() ? given.marks : document.marks, document.orders};
  for (const auto& [separator, orders] : given.orders) around.orders[separator] = orders;
  for (const auto& [separator, orders] : shown_.orders) around.orders[separator] = orders;

  for (int cell = 0; cell < std::ssize(table.cells()); ++cell) table.set_value(cell, {});
  std::vector<std::optional<Figure>> figures(table.cells().size());
  std::vector<std::string> doubts;
  const auto doubt = [&](const std::vector<int>& cells, std::string_view reason) {
    if (!cells.empty()) doubts.push_back(doubt_about(table, cells, reason));
  };
  for (const Column& column : columns_) {
    std::ranges::copy(column.doubts, std::back_inserter(doubts));
    doubt(write_numbers(column, marks_for(column, around.marks), table, figures),
          "nothing settles whether its mark is for thousands or decimals. --locale would");
    doubt(write_dates(column, dates_[column.index], around, table),
          "nothing settles which of its parts is the day and which the month. --locale would");
    doubt(strays_in(column, table), "it cannot be read as the rest of its column is");
  }
  std::vector<std::string> all = doubts_about_totals(table, figures);
  std::ranges::move(doubts, std::back_inserter(all));
  std::erase_if(all, [&](const std::string& sentence) { return std::ranges::count(found.doubts, sentence) > 0; });
  std::ranges::move(all, std::back_inserter(found.doubts));
}

}  // namespace values

void read_values(std::span<ExtractedTable> document, const std::string& locale) {
  const values::Conventions given = locale.empty() ? values::Conventions() : values::conventions_of(locale);
  values::Conventions shown;
  std::vector<values::TableValues> tables;
  for (const ExtractedTable& found : document) shown.add(tables.emplace_back(found.table).shown());
  for (size_t i = 0; i < tables.size(); ++i) tables[i].write(document[i], shown, given);
}

}  // namespace detr
