// Which phrases make a table together.
#pragma once

#include "tables/layout/answers.h"
#include "tables/layout/placed.h"

namespace detr {

// Their phrases have no slots yet. All that lies within a table's box is in it.
std::vector<PlacedTable> group_into_tables(Answers& answers, double threshold);

}  // namespace detr
