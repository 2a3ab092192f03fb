#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/annotations/json_file.h"
#include "tables/formats/formats.h"
#include "tables/formats/number_format.h"
#include "tables/geometry.h"

namespace detr {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

Json to_json(const Box& box) { return {box.x, box.y, box.w, box.h}; }

// A whole number has no point.
Json json_of_value(const CellValue& value) {
  constexpr double kLargestWhole = 1e15;
  if (const auto* date = std::get_if<std::string>(&value.content)) return *date;
  const double number = std::get<double>(value.content);
  return number == std::trunc(number) && std::abs(number) < kLargestWhole ? Json(static_cast<int64_t>(number))
                                                                          : Json(number);
}

// Another program's key of that name may hold anything.
std::optional<CellValue> read_value(element cell) {
  constexpr size_t kDateLength = 10;
  if (double number = 0; cell["value"].get(number) == simdjson::SUCCESS) return CellValue{number};
  std::string_view date;
  if (cell["value"].get(date) != simdjson::SUCCESS || date.size() != kDateLength || !days_of(std::string(date).c_str()))
    return {};
  return CellValue{std::string(date)};
}

std::vector<std::string> read_doubts(element table) {
  std::vector<std::string> doubts;
  array list;
  if (table["doubts"].get(list) != simdjson::SUCCESS) return doubts;
  for (const element item : list) {
    if (item.is_string()) doubts.emplace_back(item.get_string().value());
  }
  return doubts;
}

Json numbers_of(Range range) {
  Json list = Json::array();
  for (int i = range.first; i < range.end; ++i) list.push_back(i);
  return list;
}

// Our name for a key, or Table Transformer's.
std::string_view key_among(const JsonEntry& entry, std::initializer_list<std::string_view> keys) {
  const auto* found = std::ranges::find_if(keys, [&](std::string_view key) { return entry.has(key); });
  return found == keys.end() ? *keys.begin() : *found;
}

// From the least number to the greatest, so a cell that skips a line is still a rectangle.
Range read_range(const JsonEntry& entry, element cell, std::string_view key) {
  constexpr std::string_view kExpected = "a list of numbers from 0";
  array list;
  if (cell[key].get(list) != simdjson::SUCCESS || list.size() == 0) entry.refuse(key, kExpected);
  Range range{kMostLines, 0};
  for (const element item : list) {
    std::string text = simdjson::minify(item);
    std::erase(text, '"');
    const double number = parse_number(text).value_or(-1);
    if (number < 0 || number != std::trunc(number)) entry.refuse(key, kExpected);
    if (number >= kMostLines) entry.refuse(key, fmt::format("below {}, the most rows or columns", kMostLines));
    range = {std::min(range.first, static_cast<int>(number)), std::max(range.end, static_cast<int>(number) + 1)};
  }
  return range;
}

// Boxes of [x0, y0, x1, y1] read as [x, y, w, h] would pile up on each other.
bool are_corners(const Table& table) {
  double area = 0;
  for (const Cell& cell : table.cells()) {
    if (cell.box.w < cell.box.x || cell.box.h < cell.box.y) return false;
    area += area_of(cell.box);
  }
  return area > 1.2 * area_of(table.box());
}

Table from_cells(const JsonFile& file, array list) {
  constexpr double kFarthest = 1e9;
  std::vector<Cell> cells;
  bool theirs = false;
  for (const element item : list) {
    const JsonEntry entry(file, "cells", cells.size(), item);
    theirs = entry.has("row_nums");
    const std::string_view text = key_among(entry, {"text", "cell text", "cell_text"});
    const Box box = entry.has("bbox") ? entry.box("bbox") : Box{};
    if (std::max({std::abs(box.x), std::abs(box.y), std::abs(box.w), std::abs(box.h)}) > kFarthest)
      entry.refuse("bbox", "in pixels");
    cells.push_back({read_range(entry, item, key_among(entry, {"rows", "row_nums"})),
                     read_range(entry, item, key_among(entry, {"columns", "column_nums"})),
                     entry.has(text) ? single_spaced(entry.text(text)) : "", box});
    cells.back().column_header = entry.flag(key_among(entry, {"column_header", "column header"}));
    cells.back().value = read_value(item);
    if (cells.size() > kMostSlots) break;  // some then overlap, or the grid is too large
  }
  Table table(std::move(cells), file.name());
  if (!theirs && !are_corners(table)) return table;
  for (int i = 0; i < std::ssize(table.cells()); ++i) {
    const auto [x0, y0, x1, y1] = table.cells()[i].box;
    table.set_box(i, {x0, y0, x1 - x0, y1 - y0});
  }
  return table;
}

Table from_rows(const JsonFile& file, array rows) {
  std::vector<Cell> cells;
  int row = 0;
  for (const element line : rows) {
    array values;
    if (line.get(values) != simdjson::SUCCESS)
      throw InputError("{}: row {}: expected a list, found {}.", file.name(), row, excerpt(simdjson::minify(line)));
    int column = 0;
    for (const element value : values) {
      check_grid_size(row + 1, column + 1, file.name());
      if (value.is_object() || value.is_array())
        throw InputError("{}: row {}: expected text or a number, found {}.", file.name(), row,
                         excerpt(simdjson::minify(value)));
      Cell& cell = cells.emplace_back(Cell{{row, row + 1}, {column, column + 1}});
      if (!value.is_null())
        cell.text = value.is_string() ? single_spaced(value.get_string().value()) : simdjson::minify(value);
      ++column;
    }
    ++row;
  }
  return {std::move(cells), file.name()};
}

}  // namespace

std::string to_json_text(const Table& table) {
  Json cells = Json::array();
  for (const Cell& cell : table.cells()) {
    cells.push_back({{"rows", numbers_of(cell.rows)},
                     {"columns", numbers_of(cell.columns)},
                     {"bbox", to_json(cell.box)},
                     {"text", cell.text},
                     {"score", cell.score},
                     {"column_header", cell.column_header},
                     {"projected_row_header", cell.projected_row_header}});
    if (cell.value) cells.back()["value"] = json_of_value(*cell.value);
    if (cell.confidence) cells.back()["confidence"] = *cell.confidence;
    if (cell.page > 0) cells.back()["page"] = cell.page;
  }
  return json_text(cells);
}

std::map<int, std::vector<Table>> read_tables_by_page(const fs::path& file, int pages) {
  const JsonFile json(file);
  array list;
  if (json.root()["tables"].get(list) != simdjson::SUCCESS)
    throw InputError("{}: expected the output of `detr extract --format json`, with its \"tables\".", json.name());
  const auto checked = [&](double page) {
    if (page >= 1 && page <= pages) return static_cast<int>(page);
    throw InputError("{}: expected a page from 1 to {}, as its PDF has, found {}.", json.name(), pages, page);
  };
  std::map<int, std::vector<Table>> by_page;
  if (array listed; json.root()["pages"].get(listed) == simdjson::SUCCESS) {
    for (const element page : listed) by_page[checked(parse_number(simdjson::minify(page)).value_or(0))];
  } else {
    for (int page = 1; page <= pages; ++page) by_page[page];
  }
  for (size_t index = 0; const element item : list) {
    const JsonEntry entry(json, "tables", index++, item);
    array cells;
    if (item["cells"].get(cells) != simdjson::SUCCESS) entry.refuse("cells", "a list");
    Table table = from_cells(json, cells);
    if (std::ranges::any_of(table.cells(),
                            [](const Cell& cell) { return !cell.text.empty() && area_of(cell.box) <= 0; }))
      entry.refuse("cells", "to give the \"bbox\" of each that has text");
    const auto page = by_page.find(checked(entry.has("page") ? entry.number("page") : 1));
    if (page != by_page.end()) page->second.push_back(std::move(table));
  }
  return by_page;
}

ExtractedTable read_json_table(const fs::path& file) {
  const JsonFile json(file);
  element table = json.root();
  array list;
  if (table["tables"].get(list) == simdjson::SUCCESS) {
    if (list.size() > 1) warn("{} holds {} tables: taking the first.", json.name(), list.size());
    if (list.size() == 0) return {};
    table = *list.begin();
  }
  if ((table.is_array() ? table.get(list) : table["cells"].get(list)) != simdjson::SUCCESS) {
    throw InputError("{}: expected the output of `detr extract`, a list of cells, or a list of rows.", json.name());
  }
  return {.table = list.at(0).is_array() ? from_rows(json, list) : from_cells(json, list),
          .doubts = read_doubts(table)};
}

}  // namespace detr
