#pragma once

#include <span>

#include "tables/tables.h"

namespace detr {

// The lines just above the table, or else just below it, that begin as "Table 3" does. Empty if there are none.
std::string find_caption(const Box& table, std::span<const Word> page);

// Such as 3, A.1 or II; ":" for a label alone. Empty if it is no caption, as "Figures in thousands" is none.
std::string number_of_caption(std::string_view text);

// Whether it begins as "Figure 3" does, which some tables' captions do too.
bool names_a_figure(std::string_view caption);

// A table's frame may hold its caption and its notes too. If so, this gives the part of `bounds` between them.
std::optional<Box> without_caption_and_notes(const Table& table, const Box& bounds);

}  // namespace detr
