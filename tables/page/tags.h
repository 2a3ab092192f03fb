// The tables that a tagged PDF says it has.
#pragma once

#include <span>

#include "tables/page/pdf_content.h"
#include "tables/tables.h"

namespace detr {

// Of each, the cells that have text on this page, with the box of that. A table whose cells do not fill a grid is left
// out. Nothing here has been checked against the page.
std::vector<std::vector<Cell>> read_table_tags(pdfium::Handle page, std::span<const PdfObject> objects);

}  // namespace detr
