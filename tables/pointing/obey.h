// Holds a reader to the areas and columns that a user gave.
#pragma once

#include <functional>

#include "tables/page/pages.h"
#include "tables/tables.h"

namespace detr {

// If there are areas, it is given each as a page.
using ReadTables = std::function<std::vector<ExtractedTable>(const Page& page)>;

// `number` is the page's, or 1 for an image. `source` names it in errors.
std::vector<ExtractedTable> read_as_pointed(const Page& page, int number, const ExtractOptions& options,
                                            const std::string& source, const ReadTables& read);

}  // namespace detr
