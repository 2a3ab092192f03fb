#pragma once

#include <bit>
#include <optional>
#include <string>
#include <string_view>

namespace detr {

// As UTF-8. Half a surrogate pair becomes U+FFFD, and an odd last byte is dropped.
std::string from_utf16(std::string_view bytes, std::endian order);

// As UTF-8. Nothing if iconv does not know the encoding, or the bytes are not in it.
std::optional<std::string> from_encoding(std::string_view bytes, const std::string& encoding);

// A byte that is not UTF-8 is taken as Windows-1252, which is what spreadsheets and old pages save.
std::u32string code_points(std::string_view text);
std::string as_utf8(std::string_view text);

std::string utf8_of(std::u32string_view codes);

// On one line: each run of spaces and control characters becomes one space, and none is left at the ends.
std::string single_spaced(std::string_view text);

}  // namespace detr
