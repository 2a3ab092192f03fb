#include <utility>

#include "base/csv.h"
#include "base/text.h"
#include "base/unicode.h"
#include "tables/formats/formats.h"

namespace detr {
namespace {

// Such as -1.5, +1,200, -3e5, -4.5%, -$1,200.00 or -1 200,50 €; or only dashes, which mark an empty cell.
bool is_harmless(std::string_view text) {
  if (text.find_first_not_of('-') == std::string_view::npos) return true;
  std::u32string number = code_points(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  std::erase_if(number, [](char32_t code) {
    const bool currency = code >= U'₠' && code <= U'\u20CF';
    return currency || std::u32string_view(U"$¢£¤¥,.'’ \u00A0\u2009\u202F").find(code) != std::u32string_view::npos;
  });
  return parse_number(utf8_of(number)).has_value();
}

// A spreadsheet runs a cell that begins with one of these, in their wide forms too, unless an apostrophe comes first.
// Text that only looks guarded is guarded again, so that reading can always take one apostrophe off.
bool needs_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' \t\r\n"), text.size()));
  constexpr std::array<std::string_view, 8> kStarts = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); }) &&
         !is_harmless(text);
}

// Some spreadsheets split at semicolons, which would start a new cell.
std::string field_of(const std::string& text, bool alone) {
  std::string guarded = needs_guard(text) ? "'" + text : text;
  if (guarded.find_first_of(",;\t\"\r\n") == std::string::npos && !(alone && text.empty())) return guarded;
  std::string quoted = "\"";
  for (const char letter : guarded) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

// The one that the most lines have, outside quotes. A comma may be a decimal sign, so it loses a tie.
char guess_separator(std::string_view text) {
  constexpr std::string_view kSeparators = "\t;,";
  std::array<int, kSeparators.size()> lines{};
  std::array<bool, kSeparators.size()> seen{};
  int all_lines = 0;
  bool quoted = false;
  char before = '\n';
  for (const char byte : text) {
    const char letter = byte == '\r' ? '\n' : byte;
    if (std::exchange(before, letter) == '\n' && !quoted && letter != '\n') ++all_lines;
    quoted = quoted != (letter == '"');
    if (letter == '\n' && !quoted) seen = {};
    const size_t kind = quoted ? std::string_view::npos : kSeparators.find(letter);
    if (kind != std::string_view::npos && !std::exchange(seen.at(kind), true)) ++lines.at(kind);
  }
  const auto* most = std::ranges::max_element(lines);
  return 2 * *most > all_lines ? kSeparators[most - lines.begin()] : ',';
}

std::string take_text(std::string_view& text, char separator, const std::string& file, int row) {
  const std::string field = single_spaced(take_csv_field(text, separator, file, row + 1));
  return field.starts_with('\'') && needs_guard(field) ? field.substr(1) : field;
}

}  // namespace

std::string to_csv(const Table& table) {
  std::string text;
  for (int row = 0; row < table.rows(); ++row) {
    for (int column = 0; column < table.columns(); ++column) {
      text += field_of(table.at(row, column).text, table.columns() == 1) + (column + 1 < table.columns() ? ',' : '\n');
    }
  }
  return text;
}

Table from_csv(std::string_view text, const std::string& file) {
  constexpr std::string_view kExcelsHint = "sep=";
  char separator = guess_separator(text);
  if (text.starts_with(kExcelsHint) && text.find_first_of("\r\n") == kExcelsHint.size() + 1) {
    separator = text[kExcelsHint.size()];
    text.remove_prefix(kExcelsHint.size() + 1);
    skip_line_end(text);
  }
  std::vector<Cell> cells;
  std::vector<int> line_of_row;
  bool has_columns = false;
  for (int line = 0; text.find_first_not_of(" \r\n") != std::string_view::npos; skip_line_end(text), ++line) {
    text.remove_prefix(text.find_first_not_of(' '));
    if (text[0] == '\r' || text[0] == '\n') continue;
    const auto row = static_cast<int>(line_of_row.size());
    line_of_row.push_back(line);
    for (int column = 0; column == 0 || text.starts_with(separator); ++column) {
      if (column > 0) text.remove_prefix(1);
      has_columns |= column > 0;
      std::string field = take_text(text, separator, file, row);
      if (field.empty()) continue;
      check_grid_size(row + 1, column + 1, file);
      cells.push_back({{row, row + 1}, {column, column + 1}, std::move(field)});
    }
  }
  if (!has_columns) {  // with one column, a spreadsheet saves an empty cell as a blank line
    for (Cell& cell : cells) cell.rows = {line_of_row[cell.rows.first], line_of_row[cell.rows.first] + 1};
  }
  return without_empty_edges(std::move(cells), file);
}

}  // namespace detr
