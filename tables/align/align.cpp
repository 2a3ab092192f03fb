// Labels from a table's true text and its image's words. The cells that can be located give a grid; all the words are
// then put into that, and it is kept only if every cell gets its own text.
#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "data/words/scripts.h"
#include "tables/align/locate.h"
#include "tables/grid/fill.h"

namespace detr {
namespace {

// In heights of a word.
constexpr double kMostOverlapOfLines = 0.5;

// With kLoose: the share of a cell's letters that may be misread, beyond one, and of cells that may have any.
constexpr double kMostMisreadLetters = 0.2;
constexpr double kMostMisreadCells = 0.3;

constexpr const char* kTrueTable = "the true table";

bool is_blank(const Cell& cell) { return key_of(cell.text, Spelling::kExact).empty(); }
std::string_view line_name(Axis axis) { return axis == kDown ? "row" : "column"; }

// A row or column without any text of its own cannot be seen in the words, and is not labelled.
Table without_blank_lines(const Table& table) {
  std::vector<Cell> cells = table.cells();
  for (const Axis axis : {kAcross, kDown}) {
    std::vector<int> kept(axis == kDown ? table.rows() : table.columns());
    for (const bool spanning : {false, true}) {
      for (const Cell& cell : cells) {
        const auto [first, end] = range_of(cell, axis);
        if (is_blank(cell) || (end - first > 1) != spanning) continue;
        if (std::count(&kept[first], &kept[end - 1] + 1, 1) == 0) kept[first] = 1;
      }
    }
    std::vector<int> before = {0};
    for (const int line : kept) before.push_back(before.back() + line);
    for (Cell& cell : cells) {
      Range& range = range_of(cell, axis);
      range = {before[range.first], before[range.end]};
    }
    std::erase_if(cells, [&](const Cell& cell) { return range_of(cell, axis).size() == 0; });
  }
  return {std::move(cells), kTrueTable};
}

void grow_over_repeats(Cell& cell, const Table& table, const std::vector<bool>& merged) {
  const auto repeats = [&](int row, Range columns) {
    for (int column = columns.first; column < columns.end; ++column) {
      if (row == table.rows() || column == table.columns()) return false;
      if (table.at(row, column).text != cell.text || merged[table.index_at(row, column)]) return false;
    }
    return true;
  };
  while (repeats(cell.rows.first, {cell.columns.end, cell.columns.end + 1})) ++cell.columns.end;
  while (repeats(cell.rows.end, cell.columns)) ++cell.rows.end;
}

// CSV has no spans, and many programs repeat a spanning cell's text. The image then has that text less often.
Table with_repeats_merged(const Table& table, const std::vector<Word>& words, Spelling spelling) {
  if (table.has_spans()) return table;
  const std::vector<size_t> printed = count_places(table, words, spelling);
  std::map<std::string, size_t> written;
  for (const Cell& cell : table.cells()) ++written[cell.text];
  std::vector<bool> merged(printed.size());
  std::vector<Cell> cells;
  for (size_t i = 0; i < printed.size(); ++i) {
    if (merged[i]) continue;
    Cell& cell = cells.emplace_back(table.cells()[i]);
    if (printed[i] == 0 || printed[i] >= written[cell.text]) continue;
    grow_over_repeats(cell, table, merged);
    for (int row = cell.rows.first; row < cell.rows.end; ++row) {
      std::fill_n(merged.begin() + table.index_at(row, cell.columns.first), cell.columns.size(), true);
    }
  }
  return {std::move(cells), kTrueTable};
}

// Where the file marks no header, it is the first row, and those that its cells span or are a heading of.
Table with_roles(const Table& table) {
  int header = table.header_rows();
  if (header == 0 && table.rows() > 1) {
    header = 1;
    for (const Cell& cell : table.cells()) {
      const bool is_heading = cell.columns.size() > 1 && cell.rows.end + 1 < table.rows();
      if (cell.rows.first < header) header = std::max(header, cell.rows.end + (is_heading ? 1 : 0));
    }
  }
  std::vector<Cell> cells = table.cells();
  for (Cell& cell : cells) {
    cell.column_header = cell.rows.first < header;
    cell.projected_row_header =
        !cell.column_header && cell.rows.size() == 1 && table.columns() > 1 && cell.columns.size() == table.columns();
  }
  return {std::move(cells), kTrueTable};
}

// For each line, how far the texts that begin and end there reach.
std::vector<Interval> reach_of_texts(Axis axis, const Table& table, const std::vector<std::optional<Box>>& boxes) {
  std::vector<Interval> reach(axis == kDown ? table.rows() : table.columns(), Interval::none());
  for (size_t i = 0; i < boxes.size(); ++i) {
    if (const std::optional<Box>& box = boxes[i]) {
      const Range range = range_of(table.cells()[i], axis);
      reach[range.first].from = std::min(reach[range.first].from, along(axis, *box).from);
      reach[range.end - 1].to = std::max(reach[range.end - 1].to, along(axis, *box).to);
    }
  }
  return reach;
}

std::string fault_of_lines(Axis axis, const std::vector<Interval>& reach, double height) {
  for (size_t i = 0; i < reach.size(); ++i) {
    if (!std::isfinite(reach[i].length())) {
      return fmt::format("no text of {} {} is among the words, where the rest would put it", line_name(axis), i + 1);
    }
    if (i > 0 && reach[i - 1].to - reach[i].from > kMostOverlapOfLines * height) {
      return fmt::format("the texts of {}s {} and {} overlap, as if a cell spanned them", line_name(axis), i, i + 1);
    }
  }
  return {};
}

Lines meeting_halfway(const std::vector<Interval>& reach) {
  Lines result;
  for (const Interval& text : reach) {
    result.lines.push_back({text, 1});
    if (result.lines.size() == 1) continue;
    Interval& before = result.lines.end()[-2].extent;
    before.to = result.lines.back().extent.from = std::max((before.to + text.from) / 2, before.from);
  }
  return result;
}

// In any order, since a line's pieces may be read in another.
size_t count_other_letters(std::u32string a, std::u32string b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  std::u32string common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return std::max(a.size(), b.size()) - common.size();
}

std::string fault_of_texts(const Table& truth, const Table& filled, Spelling spelling) {
  std::string first_fault;
  double misread = 0;
  double with_text = 0;
  for (size_t i = 0; i < truth.cells().size(); ++i) {
    const Cell& cell = truth.cells()[i];
    const std::u32string wanted = key_of(cell.text, spelling);
    const std::u32string found = key_of(filled.cells()[i].text, spelling);
    with_text += wanted.empty() ? 0 : 1;
    const auto others = static_cast<double>(count_other_letters(wanted, found));
    if (others == 0) continue;
    std::string fault =
        fmt::format(R"(row {}, column {} should say "{}", and the words there are "{}")", cell.rows.first + 1,
                    cell.columns.first + 1, excerpt(cell.text), excerpt(filled.cells()[i].text));
    if (spelling == Spelling::kExact || is_blank(cell) || is_blank(filled.cells()[i]) ||
        others > 1 + (kMostMisreadLetters * static_cast<double>(wanted.size()))) {
      return fault;
    }
    if (++misread == 1) first_fault = std::move(fault);
  }
  return misread > kMostMisreadCells * with_text ? fmt::format("{} cells differ: {}", misread, first_fault) : "";
}

Alignment align_by(Spelling spelling, const Table& written, const std::vector<Word>& words) {
  const Table truth = with_roles(without_blank_lines(with_repeats_merged(written, words, spelling)));
  const std::vector<std::optional<Box>> boxes = locate_cells(truth, words, spelling);
  const double height = usual_height(words);
  Grid grid;
  for (const Axis axis : {kDown, kAcross}) {
    const std::vector<Interval> reach = reach_of_texts(axis, truth, boxes);
    if (std::string fault = fault_of_lines(axis, reach, height); !fault.empty()) return {.fault = std::move(fault)};
    grid.at(axis) = meeting_halfway(reach);
  }
  // A sign or a misread word may lie just beyond the text that was located.
  const double margin = spelling == Spelling::kLoose ? height : 0;
  const Interval across = grid[kAcross].extent_of({0, truth.columns()});
  const Interval down = grid[kDown].extent_of({0, truth.rows()});
  std::vector<Word> inside;
  std::ranges::copy_if(words, std::back_inserter(inside), [&](const Word& word) {
    return along(kDown, word.box).share_in(down) >= 0.5 && !trimmed(word.text).empty() &&
           along(kAcross, word.box).share_in({across.from - margin, across.to + margin}) > 0;
  });
  Table filled = truth;
  fill_cells(filled, grid, inside, false);
  if (std::string fault = fault_of_texts(truth, filled, spelling); !fault.empty()) return {.fault = std::move(fault)};
  return {label_table(filled)};
}

}  // namespace

Alignment align_table(const Table& truth, const std::vector<Word>& words) {
  if (std::ranges::all_of(truth.cells(), is_blank)) return {.fault = "the true table has no text"};
  if (words.empty()) return {.fault = "the image has no words"};
  Alignment exact = align_by(Spelling::kExact, truth, words);
  return exact.fault.empty() ? exact : align_by(Spelling::kLoose, truth, words);
}

}  // namespace detr
