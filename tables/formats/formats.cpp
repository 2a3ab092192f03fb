#include "tables/formats/formats.h"

#include "base/messages.h"
#include "base/text.h"
#include "data/annotations/label_formats.h"
#include "data/data.h"
#include "tables/grid/labels.h"
#include "tables/score/grits.h"

namespace detr {
namespace {

Table read_labelled_table(const fs::path& file) {
  const Dataset labels = read_dataset(file);
  const Sample& sample = labels.samples.at(0);
  const fs::path words = words_file_of(sample.path.empty() ? file : fs::path(sample.path));
  if (!is_file(words)) {
    throw InputError("{}: labels have no text, and there is no {}.\nAdd the image's words: docs/data.md has the form.",
                     file.string(), words.string());
  }
  return table_of_labels(sample, require_table_parts(labels.categories, file.string()), read_words(words));
}

ExtractedTable read_by_kind(const fs::path& file) {
  const std::string ending = extension_of(file);
  if (ending == ".xlsx") return {read_workbook(file)};
  const std::string text = read_text(file, kLargestSmallFile);
  if (ending == ".xml" && label_format_of(file) == LabelFormat::kVoc) return {read_labelled_table(file)};
  if (text.find('\0') != std::string::npos || ending == ".md") {
    throw InputError("{}: expected a table as HTML, CSV, JSON or XLSX.\nSave it as one of those.", file.string());
  }
  if (ending == ".csv" || ending == ".tsv") return {from_csv(text, file.string())};
  if (ending == ".html" || ending == ".htm" || trimmed(text).starts_with('<'))
    return {from_html(read_markup(file, kLargestSmallFile), file.string())};
  if (ending == ".json" || trimmed(text).starts_with('{') || trimmed(text).starts_with('['))
    return read_json_table(file);
  return {from_csv(text, file.string())};
}

}  // namespace

Table without_empty_edges(std::vector<Cell> cells, const std::string& file) {
  for (const Axis axis : {kAcross, kDown}) {
    Range used{INT_MAX, 0};
    for (const Cell& cell : cells) {
      const auto [first, end] = range_of(cell, axis);
      if (!cell.text.empty()) used = {std::min(used.first, first), std::max(used.end, end)};
    }
    for (Cell& cell : cells) {
      auto& [first, end] = range_of(cell, axis);
      first = std::max(first, used.first) - used.first;
      end = std::min(end, used.end) - used.first;
    }
    std::erase_if(cells, [&](const Cell& cell) { return range_of(cell, axis).size() <= 0; });
  }
  return {std::move(cells), file};
}

ExtractedTable read_table_with_doubts(const fs::path& file) {
  ExtractedTable found = read_by_kind(file);
  found.source = file.string();
  check_grid_size(found.table.rows(), found.table.columns(), found.source);
  check_text_size(found.table, found.source);
  return found;
}

Table read_table(const fs::path& file) { return read_table_with_doubts(file).table; }

}  // namespace detr
