// Believes what a PDF's tags say of a table, once the page bears it out.
#pragma once

#include "tables/layout/placed.h"

namespace detr {

// `tagged` are the cells of one table, in the phrases' pixels. They take the place of the tables that the model found
// among them, if those are nearly the same phrases, and each row and column lies clear of the next.
void believe_tags(std::vector<PlacedTable>& found, std::span<const Cell> tagged, std::span<const PagePhrase> phrases);

}  // namespace detr
