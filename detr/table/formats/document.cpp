// Extracted tables as a whole file.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "detr/table/formats/formats.h"

namespace detr {
namespace {

constexpr int kJsonVersion = 1;

std::string json_document(std::span<const ExtractedTable> tables) {
  const auto numbers = [](const Box& box) { return Json{box.x, box.y, box.w, box.h}; };
  Json list = Json::array();
  for (const ExtractedTable& found : tables) {
    Json unplaced = Json::array();
    for (const Word& word : found.unplaced) unplaced.push_back({{"text", word.text}, {"bbox", numbers(word.box)}});
    list.push_back({{"file", found.source},
                    {"bbox", numbers(found.box)},
                    {"turned", found.turned},
                    {"cells", Json::parse(to_json_text(found.table))},
                    {"unplaced_words", unplaced}});
  }
  return json_text({{"format_version", kJsonVersion}, {"tables", list}}) + '\n';
}

std::string html_document(std::span<const ExtractedTable> tables) {
  std::string page =
      "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n<title>Tables</title>\n"
      "<style>table { border-collapse: collapse } th, td { border: 1px solid #999; padding: 2px 6px }</style>\n"
      "</head>\n<body>\n";
  for (const ExtractedTable& found : tables) {
    if (tables.size() > 1) page += "<h2>" + html_escaped(found.source) + "</h2>\n";
    page += to_html(found.table);
  }
  return page + "</body>\n</html>\n";
}

}  // namespace

std::string format_tables(std::span<const ExtractedTable> tables, TableFormat format) {
  if (format == TableFormat::kJson) return json_document(tables);
  if (format == TableFormat::kHtml) return html_document(tables);
  std::vector<std::string> parts;
  for (const ExtractedTable& found : tables) {
    parts.push_back(format == TableFormat::kCsv ? to_csv(found.table) : to_markdown(found.table));
  }
  return fmt::to_string(fmt::join(parts, "\n"));
}

void write_tables(const fs::path& file, std::span<const ExtractedTable> tables, TableFormat format) {
  write_file(file, format_tables(tables, format));
}

}  // namespace detr
