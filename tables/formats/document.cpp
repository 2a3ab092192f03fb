// Extracted tables as a whole file.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/unicode.h"
#include "tables/formats/formats.h"
#include "tables/formats/xlsx.h"

namespace detr {
namespace {

constexpr int kJsonVersion = 1;

std::string json_entry(const ExtractedTable& found) {
  const auto numbers = [](const Box& box) { return Json{box.x, box.y, box.w, box.h}; };
  Json unplaced = Json::array();
  for (const Word& word : found.unplaced) unplaced.push_back({{"text", word.text}, {"bbox", numbers(word.box)}});
  Json entry = {{"file", found.source}};
  if (found.page > 0) entry["page"] = found.page;
  if (found.last_page > found.page) entry["last_page"] = found.last_page;
  entry.update(Json{{"bbox", numbers(found.box)},
                    {"turned", found.turned},
                    {"score", found.score},
                    {"caption", found.caption},
                    {"doubts", found.doubts},
                    {"cells", Json::parse(to_json_text(found.table))},
                    {"unplaced_words", unplaced}});
  return json_text(entry);
}

std::string page_suffix(const ExtractedTable& found) {
  return found.page > 0 ? fmt::format(", page {}", found.page) : "";
}

}  // namespace

TableDocument::TableDocument(TableFormat format, bool titled)
    : format_(format), titled_(titled), workbook_(std::make_shared<Workbook>()) {}

std::string TableDocument::start() {
  if (std::exchange(started_, true)) return "";
  if (format_ == TableFormat::kJson) return fmt::format(R"({{"format_version":{},"tables":[)", kJsonVersion);
  if (format_ != TableFormat::kHtml) return "";
  return "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n<title>Tables</title>\n"
         "<style>table { border-collapse: collapse } th, td { border: 1px solid #999; padding: 2px 6px }</style>\n"
         "</head>\n<body>\n";
}

std::string TableDocument::add(std::span<const ExtractedTable> tables) {
  std::string text = start();
  for (const ExtractedTable& found : tables) {
    const bool later = std::exchange(has_tables_, true);
    if (format_ == TableFormat::kJson) {
      text += (later ? "," : "") + json_entry(found);
    } else if (format_ == TableFormat::kXlsx) {
      workbook_->add(fmt::format("Table {}{}", workbook_->sheets() + 1, page_suffix(found)), found.table, found.source);
    } else if (format_ == TableFormat::kHtml) {
      if (titled_ || tables.size() > 1)
        text += "<h2>" + html_escaped(printable(as_utf8(found.source))) + page_suffix(found) + "</h2>\n";
      text += to_html(found.table);
    } else {
      text += (later ? "\n" : "") + (format_ == TableFormat::kCsv ? to_csv(found.table) : to_markdown(found.table));
    }
  }
  return text;
}

std::string TableDocument::finish() {
  if (format_ == TableFormat::kXlsx) return std::exchange(*workbook_, {}).bytes();
  if (format_ == TableFormat::kJson) return start() + "]}\n";
  return format_ == TableFormat::kHtml ? start() + "</body>\n</html>\n" : "";
}

std::string format_tables(std::span<const ExtractedTable> tables, TableFormat format) {
  TableDocument document(format);
  const std::string text = document.add(tables);
  return text + document.finish();
}

void write_tables(const fs::path& file, std::span<const ExtractedTable> tables, TableFormat format) {
  write_file(file, format_tables(tables, format));
}

}  // namespace detr
