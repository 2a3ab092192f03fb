// From labelled pages to what a layout model learns from.
#pragma once

#include "base/random.h"
#include "tables/layout/placed.h"

namespace detr {

// What a phrase truly is. It holds no pointer, so that it can be cached as it is.
struct PhraseLabel {
  int table = -1;  // on its page; -1 for none
  std::array<Range, 2> slots;
  bool header = false;
  std::array<bool, 2> is_sure{true, true};  // false where its data set spans by another convention
};

// Gives each phrase that lies in one of the table's cells to the one that holds most of it.
void label_phrases(std::span<PhraseLabel> labels, std::span<const PagePhrase> phrases, std::span<const Cell> cells,
                   int table);

std::vector<PlacedTable> placed_tables(std::span<const PhraseLabel> labels);

// Adds the page, varied at random as other producers would have drawn it. Of a long one, it takes a part.
void add_to_lesson(GraphLesson& lesson, std::vector<PagePhrase> phrases, std::vector<PhraseLabel> labels,
                   Random& random);

}  // namespace detr
