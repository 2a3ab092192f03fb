#include "detr/table/table.h"

#include "base/messages.h"
#include "detr/table/geometry.h"

namespace detr {

void check_grid_size(int64_t rows, int64_t columns, const std::string& source) {
  if (rows <= kMostLines && columns <= kMostLines && rows * columns <= kMostSlots) return;
  throw InputError(
      "{}: expected at most {} rows or columns and {} slots, found a grid of at least {} x {}.\nCheck its spans, or "
      "split the table.",
      source, kMostLines, kMostSlots, rows, columns);
}

Table::Table(std::vector<Cell> cells, const std::string& source) : cells_(std::move(cells)) {
  for (const Cell& cell : cells_) {
    rows_ = std::max(rows_, cell.rows.end);
    columns_ = std::max(columns_, cell.columns.end);
  }
  check_grid_size(rows_, columns_, source);
  index_cells(source);
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    const int row = slot / columns_;
    const int column = slot % columns_;
    if (slots_[slot] < 0) cells_.push_back({{row, row + 1}, {column, column + 1}});
  }
  std::ranges::sort(cells_, {}, [](const Cell& cell) { return std::pair(cell.rows.first, cell.columns.first); });
  index_cells(source);
}

void Table::index_cells(const std::string& source) {
  slots_.assign(static_cast<size_t>(rows_) * columns_, -1);
  for (int i = 0; i < std::ssize(cells_); ++i) {
    for (int row = cells_[i].rows.first; row < cells_[i].rows.end; ++row) {
      for (int column = cells_[i].columns.first; column < cells_[i].columns.end; ++column) {
        if (const int other = std::exchange(slots_[(row * columns_) + column], i); other >= 0) {
          throw InputError("{}: cells {} and {} both cover row {}, column {}.\nShrink or remove one.", source, other, i,
                           row, column);
        }
      }
    }
  }
}

bool Table::has_boxes() const {
  return std::ranges::any_of(cells_, [](const Cell& cell) { return area_of(cell.box) > 0; });
}

Box Table::box() const {
  Interval across = Interval::none();
  Interval down = Interval::none();
  for (const Cell& cell : cells_) {
    across = across.hull(along(kAcross, cell.box));
    down = down.hull(along(kDown, cell.box));
  }
  return cells_.empty() ? Box{} : box_of(across, down);
}

int Table::header_rows() const {
  int count = 0;
  int reach = 0;
  for (int row = 0; row < rows_; ++row) {
    for (int column = 0; column < columns_; ++column) {
      if (!at(row, column).column_header) return count;
      reach = std::max(reach, at(row, column).rows.end);
    }
    if (reach == row + 1) count = reach;
  }
  return count;
}

}  // namespace detr
