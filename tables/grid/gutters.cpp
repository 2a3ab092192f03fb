#include "tables/grid/gutters.h"

#include <map>
#include <set>
#include <utility>

#include "base/unicode.h"
#include "data/words/scripts.h"

namespace detr {
namespace {

// In the heights of words. A space is about a third of one.
constexpr double kNarrowestGutter = 0.9;

constexpr int kFewestRows = 3;
constexpr double kLeastShareOfRows = 0.8;

struct Piece {
  Interval across;
  double height;
  int row;
  bool has_value;  // a currency sign or a "±" often stands apart from its number
};

// `pieces` are in order, and the gap comes before `first_right`. The top row must have words on both sides too.
bool parts_the_rows(const std::vector<Piece>& pieces, size_t first_right) {
  std::map<int, std::array<bool, 2>> sides;
  for (size_t i = 0; i < pieces.size(); ++i) sides[pieces[i].row].at(i < first_right ? 0 : 1) |= pieces[i].has_value;
  const auto is_parted = [](const auto& row) { return row.second[0] && row.second[1]; };
  const auto parted = static_cast<double>(std::ranges::count_if(sides, is_parted));
  return is_parted(*sides.begin()) && parted >= kFewestRows &&
         parted >= kLeastShareOfRows * static_cast<double>(sides.size());
}

void append_parts(Line column, std::vector<Piece> pieces, std::vector<Line>& parts) {
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.across.from; });
  double height = 0;
  for (const Piece& piece : pieces) height += piece.height / static_cast<double>(pieces.size());
  double far_end = -HUGE_VAL;
  for (const Piece& piece : pieces) far_end = std::max(far_end, piece.across.to);
  double reach = -HUGE_VAL;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Interval gap{reach, pieces[i].across.from};
    reach = std::max(reach, pieces[i].across.to);
    if (i == 0 || gap.length() <= kNarrowestGutter * height || !parts_the_rows(pieces, i)) continue;
    // The words of a column that the model missed altogether lie outside its first or last one.
    parts.push_back(
        {{gap.from > column.extent.from ? column.extent.from : pieces[0].across.from, gap.centre()}, column.score});
    column.extent = {gap.centre(), gap.to < column.extent.to ? column.extent.to : std::max(column.extent.to, far_end)};
    pieces.erase(pieces.begin(), pieces.begin() + static_cast<int64_t>(std::exchange(i, 0)));
  }
  parts.push_back(column);
}

// An edge that cuts through a word in most rows is none.
Lines joined_where_words_cross(const Lines& columns, const Lines& rows, const std::vector<Word>& words) {
  std::vector<std::set<int>> rows_cut(columns.lines.size());  // by each column's left edge
  for (const Word& word : words) {
    const Range touched = columns.touched_by(along(kAcross, word.box));
    for (int i = touched.first + 1; i < touched.end; ++i) rows_cut[i].insert(rows.line_at(along(kDown, word.box)));
  }
  std::vector<Line> joined;
  for (size_t i = 0; i < rows_cut.size(); ++i) {
    if (rows_cut[i].size() >= kFewestRows && 2 * rows_cut[i].size() > rows.lines.size()) {
      joined.back().extent.to = columns.lines[i].extent.to;
    } else {
      joined.push_back(columns.lines[i]);
    }
  }
  return {std::move(joined), columns.without_words};
}

std::vector<Line> divided(const Lines& columns, const Lines& rows, const std::vector<Word>& words) {
  std::vector<std::vector<Piece>> pieces(columns.lines.size());
  for (const Word& word : words) {
    const Interval across = along(kAcross, word.box);
    const bool has_value = has_letter_or_digit(word.text);
    pieces[columns.line_at(across)].push_back({across, word.box.h, rows.line_at(along(kDown, word.box)), has_value});
  }
  std::vector<Line> parts;
  for (size_t i = 0; i < pieces.size(); ++i) append_parts(columns.lines[i], std::move(pieces[i]), parts);
  return parts;
}

struct LineOfText {
  Interval down;
  std::set<int> figures, others;  // by their columns
};

// `words` are in order from the top. A figure in brackets belongs to the one above it.
std::vector<LineOfText> lines_of_text(const std::vector<const Word*>& words, const Lines& columns) {
  std::vector<LineOfText> lines;
  for (const Word* word : words) {
    const Interval down = along(kDown, word->box);
    if (lines.empty() || down.centre() > lines.back().down.to) lines.push_back({down});
    const bool is_value = is_figure(word->text) && word->text.find_first_of("([])") == std::string::npos;
    (is_value ? lines.back().figures : lines.back().others).insert(columns.line_at(along(kAcross, word->box)));
  }
  return lines;
}

bool is_record(const LineOfText& line, size_t columns) {
  const size_t values =
      std::ranges::count_if(line.figures, [&](int column) { return column > 0 && !line.others.contains(column); });
  return (line.figures.contains(0) || line.others.contains(0)) && values >= 2 && 2 * values >= columns;
}

}  // namespace

void split_stacked_figures(Lines& rows, const Lines& columns, const std::vector<Word>& words) {
  std::vector<std::vector<const Word*>> held(rows.lines.size());
  for (const Word& word : words) held[rows.line_at(along(kDown, word.box))].push_back(&word);
  std::vector<Line> parts = {rows.lines[0]};
  for (size_t row = 1; row < held.size(); ++row) {
    parts.push_back(rows.lines[row]);
    std::ranges::sort(held[row], {}, [](const Word* word) { return along(kDown, word->box).centre(); });
    const std::vector<LineOfText> lines = lines_of_text(held[row], columns);
    for (size_t i = 1; i < lines.size(); ++i) {
      if (!is_record(lines[i - 1], columns.lines.size()) || !is_record(lines[i], columns.lines.size())) continue;
      parts.push_back(rows.lines[row]);
      parts[parts.size() - 2].extent.to = parts.back().extent.from =
          (lines[i - 1].down.centre() + lines[i].down.centre()) / 2;
    }
  }
  rows.lines = std::move(parts);
}

void split_at_gutters(Lines& columns, const Lines& rows, const std::vector<Word>& words, bool moves_edges) {
  std::vector<Line> as_found = divided(columns, rows, words);
  std::vector<Line> anew = divided(joined_where_words_cross(columns, rows, words), rows, words);
  columns.lines = std::move(moves_edges && anew.size() >= as_found.size() ? anew : as_found);
}

}  // namespace detr
