// The words files of Tesseract and Poppler. Unlike JSON, they say how large their pages are.
#pragma once

#include "data/words/words.h"

namespace detr {

struct WordsPage {
  double width = 0, height = 0;
  std::vector<Word> words;
  bool by_poppler = false;
  int number = 0;  // in the document, from 1; 0 if the file does not say
};

bool is_words_tsv(std::string_view text);

// Tesseract's, or that of `pdftotext -tsv`; also after a spreadsheet has saved it.
std::vector<WordsPage> read_words_tsv(std::string_view text, const std::string& file);

// hOCR, or the output of `pdftotext -bbox` or `-bbox-layout`.
std::vector<WordsPage> read_word_markup(std::string_view text, const std::string& file);

// Throws, naming the place, unless it is a number of a size that a page may have.
double read_coordinate(std::string_view text, const std::string& file, long line);

Box box_between(double x0, double y0, double x1, double y1);

}  // namespace detr
