// From detections and words to a table. On true boxes it gives Table Transformer's cells, so scores compare.
#pragma once

#include <span>

#include "detr/table/table.h"

namespace detr {

// The places in kTableClasses.
enum TablePart : uint8_t { kWholeTable, kColumn, kRow, kColumnHeader, kProjectedRowHeader, kSpanningCell };

// For each category its TablePart, or -1. Empty unless both rows and columns are among them.
std::vector<int> table_parts_of(const std::vector<Category>& categories);

// The table's own box, since a row or column outside it is most often the page's text. Without one, what they cover.
Box table_bounds(std::span<const Detection> parts, double threshold);

struct FilledTable {
  Table table;
  std::vector<Word> unplaced;     // those outside the table, such as its caption's
  bool words_seem_wrong = false;  // there are words, and yet many rows and columns hold none
  double score = 0;
};

// A model's grid is mended by what the page shows. A labelled one is not.
struct Mending {
  std::vector<Box> rules;  // as find_rules gives them

  // For the words of a PDF or of OCR. Other words are kept to Table Transformer's conventions, by which models are
  // scored, though those may part a phrase and do not join what a hyphen breaks.
  bool as_a_reader = false;
  bool keeps_blank_rows = false;
};

// `parts` have TableParts for categories, and may conflict or repeat. Without rows or columns the table is empty.
FilledTable build_table(std::span<const Detection> parts, double threshold, const std::vector<Word>& words,
                        const std::string& source, const std::optional<Mending>& mending = {});

}  // namespace detr
