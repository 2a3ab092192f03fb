// The readers of each format.
#pragma once

#include <map>

#include "base/json.h"
#include "tables/table.h"

namespace detr {

Table from_html(std::string_view text, const std::string& file);
Table from_csv(std::string_view text, const std::string& file);

// A sheet's table need not begin at A1, and a spreadsheet saves empty rows and columns after it.
Table without_empty_edges(std::vector<Cell> cells, const std::string& file);

ExtractedTable read_json_table(const fs::path& file);

// Of a document with so many pages, as `detr extract` writes them. It lists each page that the file's "pages" does, or
// all.
std::map<int, std::vector<Table>> read_tables_by_page(const fs::path& file, int pages);

Table read_workbook(const fs::path& file);

}  // namespace detr
