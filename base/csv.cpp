#include "base/csv.h"

#include <algorithm>

#include "base/messages.h"

namespace detr {

std::string take_csv_field(std::string_view& text, char separator, const std::string& file, size_t row) {
  std::string field;
  const size_t start = text.find_first_not_of(' ');
  if (start != std::string_view::npos && text[start] == '"') {
    text.remove_prefix(start);
    while (text.starts_with('"')) {
      const size_t end = text.find('"', 1);
      if (end == std::string_view::npos)
        throw InputError("{}: row {}: a quote is never closed.\nClose it, or double it.", file, row);
      field += text.substr(1, end - 1);
      text.remove_prefix(end + 1);
      if (text.starts_with('"')) field += '"';
    }
  }
  const size_t end = std::min(text.find_first_of(std::string{separator, '\r', '\n'}), text.size());
  field += text.substr(0, end);
  text.remove_prefix(end);
  return field;
}

}  // namespace detr
