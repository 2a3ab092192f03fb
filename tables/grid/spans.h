// Corrects a model's spanning cells by what the page shows.
#pragma once

#include "tables/grid/ruling.h"

namespace detr {

// No cell spans a rule of a full grid, or any that has text on both sides.
void cut_spans_at_rules(std::vector<Cell>& spans, const Grid& grid, const Ruling& ruling, std::span<const Word> words);

// In a full grid, slots with no rule between them are one cell.
void merge_framed_slots(std::vector<Cell>& spans, const Grid& grid, const Ruling& ruling, std::span<const Word> words);

// Where a column's edge would part words that are only a space apart, or cut one, the slots become one cell.
void keep_phrases_whole(std::vector<Cell>& spans, const Grid& grid, const Ruling& ruling, std::span<const Word> words);

// A projected row header that begins in the first column takes only the columns that its text reaches, and not the
// figures' columns beyond.
void fit_row_headers_to_text(std::vector<Cell>& spans, const Grid& grid, std::span<const Word> words);

// Moves each column's edge to midway between the texts, where labels have it. That decides which of a leader's dots go
// with which column.
void centre_column_edges(Grid& grid, const std::vector<Cell>& spans, std::span<const Word> words);

}  // namespace detr
