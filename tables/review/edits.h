// The corrections that can be made to a page's tables.
#pragma once

#include <functional>

#include "base/settings.h"
#include "tables/review/marked_page.h"

namespace detr {

// The table in that area of the page, as `extract --area` gives it.
using ReadArea = std::function<ExtractedTable(const Box& area)>;

// `edit` has its kind under "do". Returns the place of the table that it was made to. If it cannot be made, that
// throws, and the page is of no more use.
int apply_edit(MarkedPage& page, const Settings& edit, const ReadArea& read_area);

}  // namespace detr
