#include "tables/grid/fill.h"

#include "tables/text/cell_text.h"

namespace detr {
namespace {

int cell_holding(const Box& word, const Table& table, const Grid& grid) {
  const Range rows = grid[kDown].touched_by(along(kDown, word));
  const Range columns = grid[kAcross].touched_by(along(kAcross, word));
  int best = 0;
  double most = -1;
  for (int column = columns.first; column < columns.end; ++column) {
    for (int row = rows.first; row < rows.end; ++row) {
      const Cell& cell = table.at(row, column);
      const double share =
          share_in(word, box_of(grid[kAcross].extent_of(cell.columns), grid[kDown].extent_of(cell.rows)));
      if (share > most) best = table.index_at(row, column);
      most = std::max(most, share);
    }
  }
  return best;
}

// A spanning cell's text moves only the outer edges of its first and last line.
std::vector<Interval> tightened(Axis axis, const Table& table, const Lines& lines,
                                const std::vector<std::vector<Word>>& words) {
  std::vector<Interval> extents(lines.lines.size(), Interval::none());
  for (size_t i = 0; i < words.size(); ++i) {
    const Range range = range_of(table.cells()[i], axis);
    for (const Word& word : words[i]) {
      extents[range.first].from = std::min(extents[range.first].from, along(axis, word.box).from);
      extents[range.end - 1].to = std::max(extents[range.end - 1].to, along(axis, word.box).to);
    }
  }
  for (size_t i = 0; i < extents.size(); ++i) {
    const Interval found = lines.lines[i].extent;
    if (std::isinf(extents[i].from)) extents[i].from = found.from;
    if (std::isinf(extents[i].to)) extents[i].to = found.to;
    if (extents[i].length() <= 0) extents[i] = found;
  }
  return extents;
}

}  // namespace

void fill_cells(Table& table, const Grid& grid, const std::vector<Word>& words, bool joins_hyphens) {
  std::vector<std::vector<Word>> held(table.cells().size());
  for (const Word& word : words) held[cell_holding(word.box, table, grid)].push_back(word);
  const std::array lines = {tightened(kAcross, table, grid[kAcross], held), tightened(kDown, table, grid[kDown], held)};
  for (int i = 0; i < std::ssize(held); ++i) {
    const auto extent = [&](Axis axis) {
      const Range range = range_of(table.cells()[i], axis);
      Interval hull = Interval::none();
      for (int line = range.first; line < range.end; ++line) hull = hull.hull(lines.at(axis)[line]);
      return hull;
    };
    table.set_box(i, box_of(extent(kAcross), extent(kDown)));
    table.set_text(i, text_of(held[i], joins_hyphens ? words : std::span<const Word>()));
    if (const std::optional<double> least = least_confidence(held[i])) table.set_confidence(i, *least);
  }
}

}  // namespace detr
