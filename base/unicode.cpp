#include "base/unicode.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <memory>
#include <system_error>

namespace detr {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
constexpr const char* kCodePoints = std::endian::native == std::endian::little ? "UTF-32LE" : "UTF-32BE";

// One direction of iconv, for one thread.
class Converter {
 public:
  Converter(const char* from, const char* to) {
    iconv_t state = iconv_open(to, from);
    if (std::bit_cast<intptr_t>(state) == -1) {
      throw std::system_error(errno, std::generic_category(), std::string("iconv from ") + from + " to " + to);
    }
    state_.reset(state);
  }

  // Takes all before the first fault off `bytes`, and appends it to `text`. False if there is a fault.
  template <typename Char>
  bool convert(std::string_view& bytes, std::basic_string<Char>& text) {
    constexpr size_t kStep = 256;  // glibc may convert all that it is given before it reports a fault at the start
    std::array<Char, 4 * kStep> buffer;
    for (size_t taken = 1; taken > 0 && !bytes.empty(); bytes.remove_prefix(taken)) {
      char* from = const_cast<char*>(bytes.data());
      char* to = reinterpret_cast<char*>(buffer.data());
      size_t left = std::min(bytes.size(), kStep);
      size_t room = sizeof(buffer);
      iconv(state_.get(), &from, &left, &to, &room);
      text.append(buffer.data(), buffer.size() - (room / sizeof(Char)));
      taken = from - bytes.data();
    }
    return bytes.empty();
  }

 private:
  std::unique_ptr<void, int (*)(iconv_t)> state_{nullptr, iconv_close};
};

}  // namespace

std::string utf8_of(std::u32string_view codes) {
  thread_local Converter encoder(kCodePoints, "UTF-8");
  std::string_view bytes(reinterpret_cast<const char*>(codes.data()), codes.size() * sizeof(char32_t));
  std::string text;
  encoder.convert(bytes, text);
  return text;
}

std::optional<std::string> from_encoding(std::string_view bytes, const std::string& encoding) try {
  std::string text;
  return Converter(encoding.c_str(), "UTF-8").convert(bytes, text) ? std::optional(text) : std::nullopt;
} catch (const std::system_error&) {
  return {};
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  Converter decoder(order == std::endian::big ? "UTF-16BE" : "UTF-16LE", "UTF-8");
  std::string text;
  for (; !decoder.convert(bytes, text) && bytes.size() >= 2; bytes.remove_prefix(2)) text += kReplacement;
  return text;
}

std::u32string code_points(std::string_view text) {
  thread_local Converter utf8("UTF-8", kCodePoints);
  thread_local Converter windows("CP1252", kCodePoints);
  std::u32string codes;
  for (; !utf8.convert(text, codes); text.remove_prefix(1)) {
    if (std::string_view byte = text.substr(0, 1); !windows.convert(byte, codes)) codes += U'\uFFFD';
  }
  return codes;
}

std::string as_utf8(std::string_view text) { return utf8_of(code_points(text)); }

std::string single_spaced(std::string_view text) {
  std::u32string line;
  for (const char32_t code : code_points(text)) {
    if (code > ' ' && (code < 0x7F || code > 0xA0)) {
      line += code;
    } else if (!line.empty() && !line.ends_with(' ')) {
      line += ' ';
    }
  }
  if (line.ends_with(' ')) line.pop_back();
  return utf8_of(line);
}

}  // namespace detr
