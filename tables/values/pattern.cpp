#include "tables/values/pattern.h"

#include <unicode/uchar.h>

#include <stdexcept>

#include "base/unicode.h"

namespace detr::values {
namespace {

char32_t plain_code(char32_t code) {
  constexpr std::u32string_view kMinusSigns = U"\u00AD‐‑‒–—―−﹣";
  constexpr std::u32string_view kVariants = U"’ʼ٬٫٪،॰׳";
  constexpr std::u32string_view kPlain = U"'''·%,..";
  constexpr char32_t kToFullWidth = U'！' - '!';
  const auto point = static_cast<UChar32>(code);
  if (u_isdigit(point) != 0) return '0' + u_charDigitValue(point);
  if (u_isUWhiteSpace(point) != 0) return ' ';
  if (code >= U'！' && code <= U'～') return code - kToFullWidth;
  if (kMinusSigns.find(code) != std::u32string_view::npos) return '-';
  const size_t variant = kVariants.find(code);
  return variant == std::u32string_view::npos ? code : kPlain[variant];
}

// A matcher only refers to its text.
struct Attempt {
  Attempt(const icu::RegexPattern& pattern, std::string_view utf8)
      : text(icu::UnicodeString::fromUTF8(utf8)), matcher(pattern.matcher(text, status)) {
    require_success(status);
  }

  UErrorCode status = U_ZERO_ERROR;
  icu::UnicodeString text;
  std::unique_ptr<icu::RegexMatcher> matcher;
};

}  // namespace

std::string plain_form(std::string_view text) {
  std::u32string codes;
  for (const char32_t code : code_points(text)) {
    const char32_t plain = plain_code(code);
    if (u_charType(static_cast<UChar32>(plain)) != U_FORMAT_CHAR) codes += plain;
  }
  return single_spaced(utf8_of(codes));
}

bool has_digit(std::string_view plain) { return plain.find_first_of("0123456789") != std::string_view::npos; }

std::string as_literal(std::string_view text) { return text.empty() ? "" : '"' + std::string(text) + '"'; }

void require_success(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw std::runtime_error(std::string("ICU: ") + u_errorName(status));
}

Pattern::Pattern(std::string_view expression) {
  UErrorCode status = U_ZERO_ERROR;
  pattern_.reset(icu::RegexPattern::compile(icu::UnicodeString::fromUTF8(expression), 0, status));
  require_success(status);
}

bool Pattern::matches(std::string_view text) const {
  Attempt attempt(*pattern_, text);
  return attempt.matcher->matches(attempt.status) != 0;
}

bool Pattern::occurs_in(std::string_view text) const {
  Attempt attempt(*pattern_, text);
  return attempt.matcher->find(attempt.status) != 0;
}

std::vector<std::string> Pattern::groups(std::string_view text) const {
  Attempt attempt(*pattern_, text);
  if (attempt.matcher->matches(attempt.status) == 0) return {};
  std::vector<std::string> parts(attempt.matcher->groupCount());
  for (int i = 0; i < std::ssize(parts); ++i) attempt.matcher->group(i + 1, attempt.status).toUTF8String(parts[i]);
  return parts;
}

}  // namespace detr::values
