// Grid table similarity (Smock, Pesala and Abraham, arXiv 2203.12555), equal to its authors' code.
#pragma once

#include "tables/table.h"

namespace detr {

// Throws if the table has so much text that grits would take minutes.
void check_text_size(const Table& table, const std::string& source);

}  // namespace detr
