// The words of a page, from its PDF or from OCR.
#pragma once

#include <string>
#include <vector>

#include "data/base/files.h"
#include "data/dataset.h"

namespace detr {

struct Word {
  Box box;  // in the image's pixels
  std::string text;
  std::optional<std::array<double, 3>> order;  // its block, line and place in the reading order, if its file says
};

// PubTables-1M's JSON: a list of {"bbox": [x0, y0, x1, y1], "text": ...}, bare or under "words".
std::vector<Word> read_words(const fs::path& file);

struct WordsRequest {
  fs::path file;
  int page = 0;      // from 1; 0 takes the only one, or the number at the end of the image's name
  double scale = 0;  // pixels to the file's unit; 0 goes by the page's size, or is 1 without one
};

// JSON, Tesseract's TSV, hOCR or `pdftotext -bbox`, told apart by content, and scaled to an image of that size.
std::vector<Word> read_words_for(const fs::path& image, int width, int height, const WordsRequest& request);

size_t count_word_pages(const fs::path& file);

// STEM_words.json in `folder`; by default in words/ beside the image's folder or within it, or beside the image.
// If there is none, where it was first looked for.
fs::path words_file_of(const fs::path& image, const fs::path& folder = {});

// `given` itself, unless it is a folder or empty: then words_file_of, or STEM with the ending of another format.
fs::path any_words_file_of(const fs::path& image, const fs::path& given);

}  // namespace detr
