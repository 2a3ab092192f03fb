// A table as a grid of cells.
#pragma once

#include <algorithm>

#include "data/words/words.h"

namespace detr {

// GriTS compares every slot with every other. Real tables have under a tenth of these.
inline constexpr int kMostLines = 1000;
inline constexpr int kMostSlots = 20000;

// Rows or columns.
struct Range {
  int first = 0, end = 0;

  [[nodiscard]] int size() const { return end - first; }
  [[nodiscard]] bool meets(Range other) const { return std::max(first, other.first) < std::min(end, other.end); }
  bool operator==(const Range&) const = default;
};

struct Cell {
  Range rows, columns;
  std::string text;
  Box box{};
  double score = 1;
  bool column_header = false, projected_row_header = false;
};

// Every slot is in exactly one cell. Cells are in the order of their top left slots.
class Table {
 public:
  Table() = default;

  // Slots that no cell covers get empty ones. Throws, naming `source`, if cells overlap or the grid is too large.
  Table(std::vector<Cell> cells, const std::string& source);

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int index_at(int row, int column) const { return slots_[(row * columns_) + column]; }
  [[nodiscard]] const Cell& at(int row, int column) const { return cells_[index_at(row, column)]; }
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  [[nodiscard]] bool has_spans() const { return cells_.size() < slots_.size(); }
  [[nodiscard]] bool has_boxes() const;
  [[nodiscard]] Box box() const;

  // The leading rows that hold only column headers, and that no cell reaches out of.
  [[nodiscard]] int header_rows() const;

  void set_text(int cell, std::string text) { cells_[cell].text = std::move(text); }
  void set_box(int cell, const Box& box) { cells_[cell].box = box; }

 private:
  void index_cells(const std::string& source);

  int rows_ = 0, columns_ = 0;
  std::vector<Cell> cells_;
  std::vector<int> slots_;
};

// Throws if a grid would be too large.
void check_grid_size(int64_t rows, int64_t columns, const std::string& source);

}  // namespace detr
