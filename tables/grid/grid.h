// From detections and words to a table. On true boxes it gives Table Transformer's cells, so scores compare.
#pragma once

#include <span>

#include "tables/corrections.h"
#include "tables/table.h"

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

struct Mending {
  Corrections corrections{kLabelled};
  std::vector<Box> rules;  // as find_rules gives them
  bool keeps_blank_rows = false;
};

// `parts` have TableParts for categories, and may conflict or repeat. Without rows or columns the table is empty.
FilledTable build_table(std::span<const Detection> parts, double threshold, const std::vector<Word>& words,
                        const std::string& source, const Mending& mending = {});

}  // namespace detr
