#pragma once

#include <span>

#include "tables/table.h"

namespace detr {

// In reading order. If the `known` words of the text round it are given, a word that a hyphen breaks over two lines is
// joined.
std::string text_of(std::vector<Word> words, std::span<const Word> known);

// Nothing unless OCR read one of them.
std::optional<double> least_confidence(std::span<const Word> words);

}  // namespace detr
