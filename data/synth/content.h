// What a made-up table says, before it has a font or a size.
#pragma once

#include <string>
#include <vector>

#include "base/random.h"

namespace detr::synth {

enum class Align : uint8_t { kLeft, kCentre, kRight };
enum class Role : uint8_t { kBody, kHeader, kSection, kTotal };  // a section is a projected row header

struct Cell {
  int row, column;
  std::string text;
  Align align;
  Role role = Role::kBody;
  int rows = 1, columns = 1;
  bool indented = false;

  [[nodiscard]] int row_end() const { return row + rows; }
  [[nodiscard]] int column_end() const { return column + columns; }
};

// Every row has text that spans no other row, and likewise every column. Empty cells are not listed.
struct Content {
  int rows = 0, columns = 0, header_rows = 0;
  std::vector<Cell> cells;  // in reading order
  std::string caption, footnote;
};

Content invent_content(Random& random);

}  // namespace detr::synth
