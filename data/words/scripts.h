// What a word's script and shape say of how it is read.
#pragma once

#include <span>

#include "data/characters.h"
#include "data/types.h"

namespace detr {

// The places of a line's words, which are listed from left to right, in the order in which they are read.
std::vector<int32_t> reading_order(std::span<const Word> line, Direction direction);

// Of a word whose letters are listed from left to right, as Poppler has them. Numbers within it stay as they are.
std::string in_reading_order(std::string_view text);

// Chinese, Japanese, Thai and their like have no spaces, though OCR cuts their text into pieces.
bool needs_space_between(std::string_view before, std::string_view after);

// Whether it has a digit, and no letter.
bool is_figure(std::string_view text);

// The median height of their lines, whichever way up they are; 0 if there are none.
double usual_height(std::span<const Word> words);

enum class Turn : uint8_t { kUpright, kReadsUp, kReadsDown, kUpsideDown };

inline bool is_sideways(Turn turn) { return turn == Turn::kReadsUp || turn == Turn::kReadsDown; }

// Whether most of the words are printed on their side. Their order tells which way, and else they read upwards.
Turn turn_of(std::span<const Word> words);

// Where the box lies once `page`, and all on it, is turned so that such text is upright.
Box upright(const Box& box, Turn turn, const Box& page);

}  // namespace detr
