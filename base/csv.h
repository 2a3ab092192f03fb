// Text with separators and quotes, as spreadsheets save it.
#pragma once

#include <string>
#include <string_view>

namespace detr {

// Takes one field off the front of `text`, and leaves what ends it. Throws, naming the row, if a quote is never closed.
std::string take_csv_field(std::string_view& text, char separator, const std::string& file, size_t row);

}  // namespace detr
