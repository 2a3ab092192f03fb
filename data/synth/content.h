// What a made-up table says, before it has a font or a size.
#pragma once

#include <string>
#include <vector>

#include "data/synth/style.h"

namespace detr::synth {

enum class Role : uint8_t { kBody, kHeader, kSection, kTotal };  // a section is a projected row header

struct Cell {
  int row, column;
  std::string text;
  Align align;
  Role role = Role::kBody;
  int rows = 1, columns = 1;
  int indent = 0;
  bool turned = false;  // it reads upwards

  [[nodiscard]] int row_end() const { return row + rows; }
  [[nodiscard]] int column_end() const { return column + columns; }
};

// Every row has text that spans no other row, and likewise every column. Empty cells are not listed.
struct Content {
  int rows = 0, columns = 0, header_rows = 0;
  std::vector<Cell> cells;  // in reading order
  std::string caption, footnote;
};

Content invent_content(const Style& style, Random& random);

}  // namespace detr::synth
