// Tables in files. Whatever a cell says stays text in each.
#pragma once

#include "detr/config/settings.h"
#include "detr/table/table.h"

namespace detr {

// One <table> element.
std::string to_html(const Table& table);
Table from_html(std::string_view text, const std::string& file);

// These two cannot span, so a spanning cell's text stands in each of its slots.
std::string to_markdown(const Table& table);
std::string to_csv(const Table& table);
Table from_csv(std::string_view text, const std::string& file);

// A list of cells.
Json to_json(const Table& table);
Json to_json(const Box& box);
Table read_json_table(const fs::path& file);

// HTML, CSV or JSON, by the file's ending or else by its content.
Table read_table(const fs::path& file);

}  // namespace detr
