// Classes of characters and their case, by ICU. It is not in base/, so that a build without OpenCV needs no ICU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace detr {

bool is_white_space(char32_t code);
bool is_dash(char32_t code);
bool is_small_letter(char32_t code);

// Such as a soft hyphen, or a mark of direction.
bool is_invisible(char32_t code);

// A control character, one of private use, or U+FFFD: what a font gives that does not name its letters.
bool is_unnamed(char32_t code);

// Thai, Han, kana and their like, with their punctuation. Korean has spaces.
bool is_of_unspaced_script(char32_t code);

// A letter's marks count, and so does one that is unnamed.
bool has_letter_or_digit(std::string_view text);

// The same for texts that differ only in case.
std::string case_folded(std::string_view text);

enum class Direction : uint8_t { kNeutral, kLeftToRight, kRightToLeft };

// By its first letter. Digits and signs have none.
Direction direction_of(std::string_view text);
Direction direction_of(char32_t code);

}  // namespace detr
