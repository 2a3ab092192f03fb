#include "detr/table/grid.h"

#include "detr/table/cell_text.h"
#include "detr/table/gutters.h"

namespace detr {
namespace {

// Even a doubtful box is tighter than the hull of the lines.
constexpr double kLeastTableScore = 0.1;

// Best first.
std::vector<Detection> of_kind(std::span<const Detection> parts, std::initializer_list<int> kinds, double threshold) {
  std::vector<Detection> found;
  for (const int kind : kinds) {
    std::ranges::copy_if(parts, std::back_inserter(found),
                         [&](const Detection& part) { return part.category == kind && part.score >= threshold; });
  }
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  return found;
}

Lines lines_along(Axis axis, std::span<const Detection> parts, double threshold, const Box& bounds,
                  const std::vector<Word>& words) {
  std::vector<Line> candidates;
  for (const Detection& part : of_kind(parts, {axis == kDown ? kRow : kColumn}, 0)) {
    if (along(axis, part.box).share_in(along(axis, bounds)) >= 0.5)
      candidates.push_back({along(axis, part.box), part.score});
  }
  std::vector<Interval> extents;
  extents.reserve(words.size());
  for (const Word& word : words) extents.push_back(along(axis, word.box));
  return choose_lines(axis, std::move(candidates), threshold, extents);
}

// A table has one header, which begins at its top.
int count_header_rows(std::span<const Detection> parts, double threshold, const Lines& rows) {
  for (const Detection& header : of_kind(parts, {kColumnHeader}, threshold)) {
    if (const Range covered = rows.covered_by(along(kDown, header.box)); covered.size() > 0) return covered.end;
  }
  return 0;
}

// Gives up a line at a time from the end that overlaps, on the axis where that costs fewer slots.
void shrink_away_from(const Cell& stronger, Cell& cell) {
  while (cell.rows.meets(stronger.rows) && cell.columns.meets(stronger.columns)) {
    const bool across = cell.rows.size() < cell.columns.size();
    Range& own = across ? cell.columns : cell.rows;
    const Range taken = across ? stronger.columns : stronger.rows;
    if (own.end <= taken.end) {
      --own.end;
    } else {
      own.first = own.first >= taken.first ? own.first + 1 : own.end;
    }
  }
}

// A header is a tree: in each row above a spanning cell, one spanning cell covers all its columns.
bool has_ancestors(const Cell& cell, const std::vector<Cell>& spans) {
  int rows_covered = 0;
  for (const Cell& above : spans) {
    const bool covers = above.columns.first <= cell.columns.first && above.columns.end >= cell.columns.end;
    if (covers && above.rows.end <= cell.rows.first) rows_covered += above.rows.size();
  }
  return rows_covered == cell.rows.first;
}

std::vector<Cell> spanning_cells(std::span<const Detection> parts, double threshold, const Grid& grid,
                                 int header_rows) {
  std::vector<Cell> spans;
  for (const Detection& part : of_kind(parts, {kSpanningCell, kProjectedRowHeader}, threshold)) {
    Cell cell{.rows = grid[kDown].covered_by(along(kDown, part.box)),
              .columns = grid[kAcross].covered_by(along(kAcross, part.box)),
              .score = part.score,
              .projected_row_header = part.category == kProjectedRowHeader};
    if (cell.rows.first < header_rows && cell.rows.end > header_rows) {
      const bool mostly_body = cell.rows.end - header_rows > header_rows - cell.rows.first;
      (mostly_body ? cell.rows.first : cell.rows.end) = header_rows;
    }
    for (const Cell& stronger : spans) shrink_away_from(stronger, cell);
    cell.column_header = cell.rows.first < header_rows;
    if (cell.rows.size() * cell.columns.size() > 1) spans.push_back(cell);
  }
  std::erase_if(spans, [all = spans](const Cell& cell) { return cell.column_header && !has_ancestors(cell, all); });
  return spans;
}

// The spanning cells, and a cell for each other slot.
std::vector<Cell> all_cells(std::vector<Cell> cells, const Grid& grid, int header_rows) {
  const std::vector<Cell> spans = cells;
  for (int row = 0; row < std::ssize(grid[kDown].lines); ++row) {
    for (int column = 0; column < std::ssize(grid[kAcross].lines); ++column) {
      const Cell cell{.rows = {row, row + 1},
                      .columns = {column, column + 1},
                      .score = std::min(grid[kDown].lines[row].score, grid[kAcross].lines[column].score),
                      .column_header = row < header_rows};
      const auto covers = [&](const Cell& span) {
        return span.rows.meets(cell.rows) && span.columns.meets(cell.columns);
      };
      if (std::ranges::none_of(spans, covers)) cells.push_back(cell);
    }
  }
  return cells;
}

}  // namespace

std::vector<int> table_parts_of(const std::vector<Category>& categories) {
  std::vector<Category> known;
  known.reserve(kTableClasses.size());
  for (const std::string_view name : kTableClasses) known.push_back({std::ssize(known), std::string(name)});
  std::vector<int> parts = match_categories(categories, {known});
  if (std::ranges::count(parts, kRow) == 0 || std::ranges::count(parts, kColumn) == 0) return {};
  return parts;
}

Box table_bounds(std::span<const Detection> parts, double threshold) {
  const std::vector<Detection> tables = of_kind(parts, {kWholeTable}, std::min(threshold, kLeastTableScore));
  if (!tables.empty()) return tables[0].box;
  std::array<Interval, 2> extents = {Interval::none(), Interval::none()};
  for (const Detection& line : of_kind(parts, {kRow, kColumn}, threshold)) {
    for (const Axis axis : {kAcross, kDown}) extents[axis] = extents[axis].hull(along(axis, line.box));
  }
  return extents[kAcross].length() > 0 ? box_of(extents[kAcross], extents[kDown]) : Box{};
}

FilledTable build_table(std::span<const Detection> parts, double threshold, const std::vector<Word>& words,
                        const std::string& source, Columns columns) {
  const Box bounds = table_bounds(parts, threshold);
  FilledTable result;
  std::vector<Word> inside;
  for (const Word& word : words) {
    if (word.text.find_first_not_of(" \t\r\n") == std::string::npos) continue;
    (share_in(word.box, bounds) >= 0.5 ? inside : result.unplaced).push_back(word);
  }
  Grid grid = {lines_along(kAcross, parts, threshold, bounds, inside),
               lines_along(kDown, parts, threshold, bounds, inside)};
  const size_t lines = grid[kAcross].lines.size() + grid[kDown].lines.size();
  if (grid[kAcross].lines.empty() || grid[kDown].lines.empty()) {
    result.unplaced.insert(result.unplaced.end(), inside.begin(), inside.end());
    return result;
  }
  if (columns == Columns::kSplitAtGutters) split_at_gutters(grid[kAcross], grid[kDown], inside);
  check_grid_size(std::ssize(grid[kDown].lines), std::ssize(grid[kAcross].lines), source);
  const int header_rows = count_header_rows(parts, threshold, grid[kDown]);
  result.table = Table(all_cells(spanning_cells(parts, threshold, grid, header_rows), grid, header_rows), source);
  fill_cells(result.table, grid, inside);
  result.words_seem_wrong =
      inside.empty() ? !result.unplaced.empty() : 2 * (grid[kAcross].without_words + grid[kDown].without_words) > lines;
  return result;
}

}  // namespace detr
