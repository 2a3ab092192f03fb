// The words files of Tesseract and Poppler. Unlike JSON, they say how large their pages are.
#pragma once

#include "data/words/words.h"

namespace detr {

struct WordsPage {
  double width = 0, height = 0;
  std::vector<Word> words;
  bool may_be_turned = false;
};

std::vector<WordsPage> read_tesseract_tsv(std::string_view text, const std::string& file);

// hOCR, or the output of `pdftotext -bbox` or `-bbox-layout`.
std::vector<WordsPage> read_word_markup(std::string_view text, const std::string& file);

}  // namespace detr
