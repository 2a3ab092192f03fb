// From the letters that a PDF draws to words.
#pragma once

#include <opencv2/core/types.hpp>
#include <span>

#include "data/types.h"

namespace detr {

struct Letter {
  char32_t code;
  cv::Rect2d box, ink;  // the first reaches from the font's ascender to its descender
};

// A leader's dots join the word before them, whose box leaves them out. So they stay in that word's cell.
std::vector<Word> words_of_letters(std::span<const Letter> stored);

// False if there are hardly any, or their font does not say which letters they are.
bool are_readable(std::span<const Word> words);

}  // namespace detr
