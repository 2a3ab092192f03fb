#include "data/characters.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/uscript.h>

#include <algorithm>

#include "base/unicode.h"

namespace detr {
namespace {

UChar32 icu_code(char32_t code) { return static_cast<UChar32>(code); }

bool is_in_category(char32_t code, uint32_t categories) { return (U_GET_GC_MASK(icu_code(code)) & categories) != 0; }

}  // namespace

bool is_white_space(char32_t code) { return u_isUWhiteSpace(icu_code(code)) != 0 || code == U'\u200B'; }
bool is_dash(char32_t code) { return u_hasBinaryProperty(icu_code(code), UCHAR_DASH) != 0; }
bool is_small_letter(char32_t code) { return is_in_category(code, U_GC_LL_MASK); }
bool is_invisible(char32_t code) { return is_in_category(code, U_GC_CF_MASK); }
bool is_unnamed(char32_t code) { return is_in_category(code, U_GC_CC_MASK | U_GC_CO_MASK) || code == U'\uFFFD'; }

bool is_of_unspaced_script(char32_t code) {
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(icu_code(code), &status);
  if (script != USCRIPT_COMMON && script != USCRIPT_INHERITED && script != USCRIPT_LATIN)
    return uscript_breaksBetweenLetters(script) != 0;
  const int32_t width = u_getIntPropertyValue(icu_code(code), UCHAR_EAST_ASIAN_WIDTH);
  return (width == U_EA_WIDE || width == U_EA_FULLWIDTH || width == U_EA_HALFWIDTH) &&
         u_hasBinaryProperty(icu_code(code), UCHAR_EMOJI_PRESENTATION) == 0;
}

bool has_letter_or_digit(std::string_view text) {
  return std::ranges::any_of(code_points(text), [](char32_t code) {
    return is_in_category(code, U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK | U_GC_NL_MASK) || is_unnamed(code);
  });
}

std::string case_folded(std::string_view text) {
  std::string folded;
  icu::UnicodeString::fromUTF8(text).foldCase().toUTF8String(folded);
  return folded;
}

Direction direction_of(char32_t code) {
  const UCharDirection own = u_charDirection(icu_code(code));
  if (own == U_RIGHT_TO_LEFT || own == U_RIGHT_TO_LEFT_ARABIC) return Direction::kRightToLeft;
  return is_in_category(code, U_GC_L_MASK) ? Direction::kLeftToRight : Direction::kNeutral;
}

Direction direction_of(std::string_view text) {
  for (const char32_t code : code_points(text)) {
    if (const Direction direction = direction_of(code); direction != Direction::kNeutral) return direction;
  }
  return Direction::kNeutral;
}

}  // namespace detr
