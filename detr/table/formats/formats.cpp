#include "detr/table/formats/formats.h"

#include "base/messages.h"
#include "base/text.h"
#include "detr/table/grits.h"

namespace detr {
namespace {

Table read_by_kind(const fs::path& file) {
  const std::string text = read_text(file, kLargestSmallFile);
  const std::string ending = extension_of(file);
  if (text.find('\0') != std::string::npos || ending == ".md") {
    throw InputError("{}: expected a table as HTML, CSV or JSON text.\nSave it as one of those.", file.string());
  }
  if (ending == ".csv" || ending == ".tsv") return from_csv(text, file.string());
  if (ending == ".html" || ending == ".htm" || trimmed(text).starts_with('<'))
    return from_html(read_markup(file, kLargestSmallFile), file.string());
  if (ending == ".json" || trimmed(text).starts_with('{') || trimmed(text).starts_with('['))
    return read_json_table(file);
  return from_csv(text, file.string());
}

}  // namespace

Table read_table(const fs::path& file) {
  Table table = read_by_kind(file);
  check_text_size(table, file.string());
  return table;
}

}  // namespace detr
