// Grid table similarity (Smock, Pesala and Abraham, arXiv 2203.12555), equal to its authors' code.
#pragma once

#include "detr/table/table.h"

namespace detr {

// From 0 to 1, of the cells' spans, texts and boxes. Two empty tables score 1, and one alone 0.
struct Grits {
  double top = 0, con = 0, loc = 0;

  [[nodiscard]] bool exact() const { return con == 1; }
};

// Safe to call from several threads.
Grits grits(const Table& truth, const Table& predicted);

// Throws if the table has so much text that grits would take minutes.
void check_text_size(const Table& table, const std::string& source);

}  // namespace detr
