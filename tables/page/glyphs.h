// Whether a font's letters are what it says they are.
#pragma once

#include "tables/page/pdf_content.h"

namespace detr {

// The confidence of words that the picture may overrule: those of a scan's hidden text, and of a font that seems to
// lie.
inline constexpr double kHiddenText = 0.9;
inline constexpr double kDoubtedFont = 0.1;

// Gives the signs of symbol fonts their codes, by the font's name or by their shapes. Doubts all letters of a font
// that names many of them wrongly, or not at all.
void check_glyphs(std::vector<Letter>& letters, const PdfContent& content);

}  // namespace detr
