#include "tables/grid/grid.h"

#include "tables/grid/fill.h"
#include "tables/grid/gutters.h"
#include "tables/grid/spans.h"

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
                  const std::vector<Word>& words, const Corrections& corrections) {
  std::vector<Line> candidates;
  for (const Detection& part : of_kind(parts, {axis == kDown ? kRow : kColumn}, 0)) {
    if (along(axis, part.box).share_in(along(axis, bounds)) >= 0.5)
      candidates.push_back({along(axis, part.box), part.score});
  }
  std::vector<Interval> extents;
  extents.reserve(words.size());
  for (const Word& word : words) extents.push_back(along(axis, word.box));
  return choose_lines(axis, std::move(candidates), threshold, extents, corrections);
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
    if (cell.rows.size() * cell.columns.size() > 1) spans.push_back(cell);
  }
  return spans;
}

// A leader's dots say nothing of where a column is.
std::vector<Word> without_dots(std::vector<Word> words) {
  constexpr int kFewestDots = 6;
  const auto is_dots = [](const Word& word) {
    return word.text.find_first_not_of('.') == std::string::npos && word.text.size() != 2 && word.text.size() != 3;
  };
  if (std::ranges::count_if(words, is_dots) >= kFewestDots && !std::ranges::all_of(words, is_dots))
    std::erase_if(words, is_dots);
  return words;
}

// A table is as doubtful as its weakest row or column, and as the spanning cell that was the nearest thing.
double score_of(const Grid& grid, std::span<const Detection> parts, double threshold) {
  constexpr double kSureLine = 0.9;
  double weakest = 1;
  for (const Lines& lines : grid)
    weakest = std::min(weakest, std::ranges::min(lines.lines, {}, &Line::score).score / kSureLine);
  double clearest = 1;
  for (const Detection& span : of_kind(parts, {kSpanningCell, kProjectedRowHeader}, 0)) {
    clearest = std::min(clearest, std::abs(span.score - threshold) / threshold);
  }
  return weakest * (1 + clearest) / 2;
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
  std::vector<int> parts = match_categories(categories, {table_classes()});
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
                        const std::string& source, const Mending& mending) {
  const Corrections& corrections = mending.corrections;
  const Box bounds = table_bounds(parts, threshold);
  FilledTable result;
  std::vector<Word> inside;
  for (const Word& word : words) {
    if (word.text.find_first_not_of(" \t\r\n") == std::string::npos) continue;
    (share_in(word.box, bounds) >= 0.5 ? inside : result.unplaced).push_back(word);
  }
  const std::vector<Word> texts = corrections.has(kIgnoreLeaders) ? without_dots(inside) : inside;
  Grid grid = {lines_along(kAcross, parts, threshold, bounds, texts, corrections),
               lines_along(kDown, parts, threshold, bounds, texts, corrections)};
  const size_t lines = grid[kAcross].lines.size() + grid[kDown].lines.size();
  if (grid[kAcross].lines.empty() || grid[kDown].lines.empty()) {
    result.unplaced.insert(result.unplaced.end(), inside.begin(), inside.end());
    return result;
  }
  Ruling ruling(texts.empty() ? std::span<const Box>() : mending.rules, texts);
  if (corrections.has(kSplitAtGutters))
    split_at_gutters(grid[kAcross], grid[kDown], texts, corrections.has(kMoveEdgesOffWords));
  if (corrections.has(kSplitStackedFigures)) split_stacked_figures(grid[kDown], grid[kAcross], texts);
  ruling.mend_lines(grid, corrections);
  if (mending.keeps_blank_rows) ruling.add_blank_rows(grid);
  if (corrections.has(kKeepRuledBlanks)) ruling.add_ruled_blanks(grid, kAcross, false);
  if (corrections.has(kKeepRuledBlanks) || mending.keeps_blank_rows)
    ruling.add_ruled_blanks(grid, kDown, mending.keeps_blank_rows);
  check_grid_size(std::ssize(grid[kDown].lines), std::ssize(grid[kAcross].lines), source);
  const int header_rows = count_header_rows(parts, threshold, grid[kDown]);
  std::vector<Cell> spans = spanning_cells(parts, threshold, grid, header_rows);
  if (corrections.has(kCutSpansAtRules)) cut_spans_at_rules(spans, grid, ruling, texts);
  if (corrections.has(kMergeFramedSlots)) merge_framed_slots(spans, grid, ruling, texts);
  if (corrections.has(kKeepPhrasesWhole)) keep_phrases_whole(spans, grid, ruling, texts);
  if (corrections.has(kFitRowHeaders)) fit_row_headers_to_text(spans, grid, texts);
  if (corrections.has(kCentreColumnEdges)) centre_column_edges(grid, spans, texts);
  for (Cell& span : spans) span.column_header = span.rows.first < header_rows;
  if (corrections.has(kPruneHeaderToATree)) {
    std::erase_if(spans, [all = spans](const Cell& cell) { return cell.column_header && !has_ancestors(cell, all); });
  }
  result.table = Table(all_cells(spans, grid, header_rows), source);
  fill_cells(result.table, grid, inside, corrections.has(kJoinBrokenWords));
  result.score = score_of(grid, parts, threshold);
  result.words_seem_wrong =
      inside.empty() ? !result.unplaced.empty() : 2 * (grid[kAcross].without_words + grid[kDown].without_words) > lines;
  return result;
}

}  // namespace detr
