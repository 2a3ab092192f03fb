// The readers of each format.
#pragma once

#include "base/json.h"
#include "detr/table/table.h"

namespace detr {

Table from_html(std::string_view text, const std::string& file);
Table from_csv(std::string_view text, const std::string& file);

Table read_json_table(const fs::path& file);

}  // namespace detr
