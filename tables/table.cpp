#include "tables/table.h"

#include "base/messages.h"
#include "base/unicode.h"
#include "tables/geometry.h"

namespace detr {
namespace {

void check_span(Range span, std::string_view lines, size_t cell, const std::string& source) {
  if (span.first >= 0 && span.first < span.end) return;
  throw InputError(
      "{}: cell {}: expected {} from 0 or more up to a greater end, found {} up to {}.\nA span leaves its end out: "
      "the first line alone is 0 up to 1.",
      source, cell, lines, span.first, span.end);
}

}  // namespace

void check_grid_size(int64_t rows, int64_t columns, const std::string& source) {
  if (rows <= kMostLines && columns <= kMostLines && rows * columns <= kMostSlots) return;
  throw InputError(
      "{}: expected at most {} rows or columns and {} slots, found a grid of at least {} x {}.\nCheck its spans, or "
      "split the table.",
      source, kMostLines, kMostSlots, rows, columns);
}

Table::Table(std::vector<Cell> cells, const std::string& source) : cells_(std::move(cells)) {
  for (size_t i = 0; i < cells_.size(); ++i) {
    const Cell& cell = cells_[i];
    check_span(cell.rows, "rows", i, source);
    check_span(cell.columns, "columns", i, source);
    rows_ = std::max(rows_, cell.rows.end);
    columns_ = std::max(columns_, cell.columns.end);
  }
  // A joined table may be of any length.
  if (int64_t{rows_} * columns_ > 4 * std::ssize(cells_) || columns_ > kMostLines)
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

void Table::refuse_slot(int row, int column) const {
  throw InputError("Table: expected a slot of {} x {}, counted from 0, found row {}, column {}.", rows_, columns_, row,
                   column);
}

Cell& Table::cell_at(int cell) {
  if (cell >= 0 && cell < std::ssize(cells_)) return cells_[cell];
  throw InputError("Table: expected one of {} cells, counted from 0, found cell {}.", cells_.size(), cell);
}

void Table::set_text(int cell, std::string text) {
  cell_at(cell).text = std::move(text);
  cell_at(cell).value.reset();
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

Table without_spans(const Table& table) {
  std::vector<Cell> cells;
  for (int row = 0; row < table.rows(); ++row) {
    for (int column = 0; column < table.columns(); ++column) {
      Cell& cell = cells.emplace_back(table.at(row, column));
      if (cell.rows.first != row || cell.columns.first != column) {
        cell.text.clear();
        cell.value.reset();
      }
      cell.rows = {row, row + 1};
      cell.columns = {column, column + 1};
    }
  }
  return {std::move(cells), "the table"};
}

std::string heading_of(const Table& table, int header_rows, int column) {
  std::string heading;
  for (int row = 0; row < header_rows; row = table.at(row, column).rows.end) {
    const std::string& text = table.at(row, column).text;
    heading += heading.empty() || text.empty() ? text : " / " + text;
  }
  return heading;
}

Table with_one_header(const Table& table) {
  const int header_rows = table.header_rows();
  if (header_rows < 2) return table;
  std::vector<Cell> cells;
  for (int column = 0; column < table.columns(); ++column) {
    Cell& cell = cells.emplace_back(table.at(header_rows - 1, column));
    cell.text = heading_of(table, header_rows, column);
    cell.box = box_of(along(kAcross, cell.box), along(kDown, cell.box).hull(along(kDown, table.at(0, column).box)));
    cell.rows = {0, 1};
    cell.columns = {column, column + 1};
  }
  for (Cell cell : table.cells()) {
    cell.rows = {cell.rows.first - header_rows + 1, cell.rows.end - header_rows + 1};
    if (cell.rows.first > 0) cells.push_back(std::move(cell));
  }
  return {std::move(cells), "the table"};
}

void map_boxes(ExtractedTable& found, const std::function<Box(const Box&)>& map) {
  for (int i = 0; i < std::ssize(found.table.cells()); ++i) found.table.set_box(i, map(found.table.cells()[i].box));
  for (Word& word : found.unplaced) word.box = map(word.box);
  for (Word& word : found.words) word.box = map(word.box);
  found.box = map(found.box);
}

Turn turn_of_table(const ExtractedTable& found) {
  if (found.table.cells().empty()) return Turn::kUpright;
  const Box& first = found.table.cells().front().box;
  const Box& last = found.table.cells().back().box;
  if (!found.turned) return first.x > last.x && first.y > last.y ? Turn::kUpsideDown : Turn::kUpright;
  return first.y - last.y > first.x - last.x ? Turn::kReadsUp : Turn::kReadsDown;
}

void drop_leaders(Table& table) {
  constexpr std::u32string_view kLeader = U". …·";
  const auto count_dots = [](std::u32string_view run) {
    return run.size() - std::ranges::count(run, U' ') + (2 * std::ranges::count(run, U'…'));
  };
  int led_to = -1;  // the slot after a cell that ended in a leader, which may run on into it
  for (int i = 0; i < std::ssize(table.cells()); ++i) {
    const Cell& cell = table.cells()[i];
    std::u32string text = code_points(cell.text);
    if (led_to == (cell.rows.first * table.columns()) + cell.columns.first) {
      const size_t start = text.find_first_not_of(kLeader);
      if (start != std::u32string::npos) text.erase(0, text.rfind(' ', start) + 1);  // ".5" keeps its point
    }
    const size_t end = text.find_last_not_of(kLeader) + 1;
    const bool leads = count_dots(std::u32string_view(text).substr(end)) >= (end > 0 ? 2 : 4) &&
                       (end == 0 || text.find(' ', end) != std::u32string::npos || text.size() - end > 3);
    if (leads) text.erase(end > 0 && text.substr(end).starts_with(U". ") ? end + 1 : end);  // as does "Inc."
    if (leads && cell.columns.end < table.columns()) led_to = (cell.rows.first * table.columns()) + cell.columns.end;
    table.set_text(i, utf8_of(text));
  }
}

}  // namespace detr
