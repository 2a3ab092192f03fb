#include "base/unicode.h"

#include <array>
#include <bit>

#include "base/text.h"

namespace detr {
namespace {

// Of the character at the start of `text`; a length of 0 if that is not UTF-8.
std::pair<char32_t, size_t> decode(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<uint8_t>(next)) != 1) return {};
    code = (code << 6U) | (static_cast<uint8_t>(next) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool valid = code >= kLeast.at(length) && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return {code, valid ? length : 0};
}

char32_t from_windows_1252(uint8_t byte) {
  constexpr std::u32string_view kFrom128 = U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  return byte < 0xA0 ? kFrom128[byte - 0x80] : byte;
}

}  // namespace

std::u32string code_points(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const auto [code, length] = decode(text);
    codes += length > 0 ? code : from_windows_1252(static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return codes;
}

std::string as_utf8(std::string_view text) {
  std::string valid;
  for (const char32_t code : code_points(text)) append_utf8(valid, code);
  return valid;
}

std::string single_spaced(std::string_view text) {
  std::string line;
  for (const char32_t code : code_points(text)) {
    if (code > ' ' && (code < 0x7F || code > 0xA0)) {
      append_utf8(line, code);
    } else if (!line.empty() && !line.ends_with(' ')) {
      line += ' ';
    }
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

}  // namespace detr
