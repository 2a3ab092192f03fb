#pragma once

#include "data/types.h"

namespace detr {

// A PDF's own words, beside what OCR read in the same picture. Those that have a confidence give way where OCR is sure
// of something else, and all together where that is often so. With `adds_print`, print that has no words gets OCR's.
std::vector<Word> reconciled(std::vector<Word> own, const std::vector<Word>& read, bool adds_print);

}  // namespace detr
