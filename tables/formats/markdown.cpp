#include "base/text.h"
#include "tables/formats/formats.h"

namespace detr {
namespace {

std::string escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]|~$";
  std::string safe;
  for (const char letter : html_escaped(text)) {
    if (kMarkup.find(letter) != std::string_view::npos) safe += '\\';
    safe += letter;
  }
  return safe;
}

}  // namespace

std::string to_markdown(const Table& table) {
  if (table.cells().empty()) return "";
  std::string text;
  const auto add_row = [&](const auto& text_of) {
    for (int column = 0; column < table.columns(); ++column) text += "| " + escaped(text_of(column)) + " ";
    text += "|\n";
  };
  const int header_rows = table.header_rows();
  add_row([&](int column) { return heading_of(table, header_rows, column); });
  add_row([](int /*column*/) { return "---"; });
  for (int row = header_rows; row < table.rows(); ++row)
    add_row([&](int column) { return table.at(row, column).text; });
  return text;
}

}  // namespace detr
