// The readers of each format, and the parts of a workbook.
#pragma once

#include <map>

#include "base/json.h"
#include "tables/table.h"

namespace detr {

Table from_html(std::string_view text, const std::string& file);
Table from_csv(std::string_view text, const std::string& file);

// A workbook is made of its sheets' names, which must be plain text, and what to_worksheet gave for each.
std::string to_worksheet(const Table& table, const std::string& source);
std::string to_workbook(std::vector<std::pair<std::string, std::string>> sheets);

// A sheet's table need not begin at A1, and a spreadsheet saves empty rows and columns after it.
Table without_empty_edges(std::vector<Cell> cells, const std::string& file);

Table read_json_table(const fs::path& file);

// Of a document with so many pages, as `detr extract` writes them. It lists each page that the file's "pages" does, or all.
std::map<int, std::vector<Table>> read_tables_by_page(const fs::path& file, int pages);

Table read_workbook(const fs::path& file);

}  // namespace detr
