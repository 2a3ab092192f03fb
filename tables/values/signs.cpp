#include "tables/values/signs.h"

#include "data/characters.h"
#include "tables/values/names.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

constexpr std::string_view kBracketsInDoubt = "its brackets may not mean a negative number";

bool is_bracketed(const NumberEntry& entry) { return entry.number.sign == Sign::kBrackets; }

// Whether all of a row's numbers are in brackets; and if so, whether it only adds to the row above, or numbers the
// columns.
enum class RowKind : uint8_t { kOrdinary, kBracketed, kAside };

std::vector<RowKind> kinds_of_rows(const std::vector<Column>& columns, const Table& table) {
  std::vector<std::vector<double>> bracketed(table.rows());
  std::vector<bool> has_other(table.rows());
  for (const Column& column : columns) {
    for (const NumberEntry& entry : column.numbers) {
      if (is_bracketed(entry)) bracketed[entry.row].push_back(-entry.number.likeliest().number);
      if (!is_bracketed(entry)) has_other[entry.row] = true;
    }
  }
  std::vector<RowKind> kinds(table.rows());
  for (int row = 0; row < table.rows(); ++row) {
    const std::vector<double>& sizes = bracketed[row];
    if (sizes.empty() || has_other[row]) continue;
    const Cell& label = table.at(row, 0);
    const auto skips = [](double one, double next) { return next != one + 1; };
    const bool counts = sizes.size() > 1 && sizes[0] <= 2 && std::ranges::adjacent_find(sizes, skips) == sizes.end();
    const bool is_unnamed_row = !has_letter_or_digit(label.text) || label.rows.first < row;
    const bool is_aside =
        counts || (row > 0 && has_other[row - 1] && is_unnamed_row) || names_a_spread(plain_form(label.text));
    kinds[row] = is_aside ? RowKind::kAside : RowKind::kBracketed;
  }
  return kinds;
}

// As the second column of "n (%)" or "Mean (SD)" is.
bool is_aside_to_its_neighbour(const Column& column, const Table& table) {
  static const Pattern heading(R"((?:.* / )?(?:\(?%\)?|\([^)]{1,4}\))|.*\(%\))");
  if (!std::ranges::all_of(column.numbers, is_bracketed)) return false;
  if (names_a_spread(column.heading) || heading.matches(column.heading)) return true;
  const int header_rows = table.header_rows();
  const Cell& above = table.at(std::max(header_rows - 1, 0), column.index);
  return header_rows > 0 && (above.text.empty() || above.columns.first < column.index);
}

void set_brackets_aside(Column& column, const Table& table, const std::vector<RowKind>& rows) {
  static const Pattern note(R"(\([1-9]\d?\))");
  static const Pattern year(R"(\((?:19|20)\d\d\))");
  const auto any = [&](const auto& holds) { return std::ranges::any_of(column.numbers, holds); };
  const bool has_minus =
      any([](const NumberEntry& entry) { return entry.number.sign == Sign::kMinus && !entry.number.is_percentage; });
  const bool has_whole = any([](const NumberEntry& entry) {
    const PrintedNumber& number = entry.number;
    return !note.matches(entry.text) && (number.likeliest().places == 0 || number.is_ambiguous());
  });
  const bool has_long_whole = any([](const NumberEntry& entry) {
    const double size = std::abs(entry.number.likeliest().number);
    return entry.number.has_only_digits() && (size < 1900 || size >= 2100);
  });
  const bool has_thousands = any([](const NumberEntry& entry) { return entry.number.likeliest().thousands != 0; });
  const bool all_in_doubt = is_aside_to_its_neighbour(column, table);
  column.keep_as_text(
      [&](const NumberEntry& entry) {
        if (!is_bracketed(entry)) return false;
        if (all_in_doubt || rows[entry.row] == RowKind::kAside) return true;
        if (has_minus && rows[entry.row] == RowKind::kBracketed) return !entry.number.has_currency;
        return (!has_whole && note.matches(entry.text)) ||
               ((has_thousands || !has_long_whole) && year.matches(entry.text));
      },
      table, kBracketsInDoubt);
}

void set_open_ranges_aside(Column& column, const Table& table) {
  static const Pattern range(R"([\d.,]+ ?- ?[\d.,]+)");
  static const Pattern since(R"((?:19|20)\d\d-)");
  const bool has_range =
      std::ranges::any_of(column.texts, [](const Entry& entry) { return range.matches(entry.text); });
  column.keep_as_text(
      [&](const NumberEntry& entry) {
        const Sign sign = entry.number.sign;
        if (has_range && column.index == 0 && sign == Sign::kMinus) return true;  // "-14", before "15-64"
        return sign == Sign::kTrailingMinus && (has_range || since.matches(entry.text));
      },
      table, "its dash may be that of an open range");
}

}  // namespace

void set_doubtful_signs_aside(std::vector<Column>& columns, const Table& table, bool is_east_asian) {
  const std::vector<RowKind> rows = kinds_of_rows(columns, table);
  const bool has_arrows = std::ranges::any_of(
      table.cells(), [](const Cell& cell) { return cell.text.starts_with("▽") || cell.text.starts_with("▼"); });
  for (Column& column : columns) {
    if (column.numbers.empty()) continue;
    set_brackets_aside(column, table, rows);
    set_open_ranges_aside(column, table);
    if (is_east_asian && !has_arrows) continue;
    column.keep_as_text([](const NumberEntry& entry) { return entry.number.sign == Sign::kTriangle; }, table,
                        "its triangle may mean a rise or a fall");
  }
}

}  // namespace detr::values
