#include "detr/table/gutters.h"

#include <map>
#include <set>
#include <utility>

#include "base/unicode.h"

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

int line_at(const Lines& lines, Interval extent) { return lines.touched_by({extent.centre(), extent.centre()}).first; }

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
  double reach = -HUGE_VAL;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Interval gap{reach, pieces[i].across.from};
    reach = std::max(reach, pieces[i].across.to);
    if (i == 0 || gap.length() <= kNarrowestGutter * height || !parts_the_rows(pieces, i)) continue;
    parts.push_back({{column.extent.from, gap.centre()}, column.score});
    column.extent.from = gap.centre();
    pieces.erase(pieces.begin(), pieces.begin() + static_cast<int64_t>(std::exchange(i, 0)));
  }
  parts.push_back(column);
}

// An edge that cuts through a word in most rows is none.
Lines joined_where_words_cross(const Lines& columns, const Lines& rows, const std::vector<Word>& words) {
  std::vector<std::set<int>> rows_cut(columns.lines.size());  // by each column's left edge
  for (const Word& word : words) {
    const Range touched = columns.touched_by(along(kAcross, word.box));
    for (int i = touched.first + 1; i < touched.end; ++i) rows_cut[i].insert(line_at(rows, along(kDown, word.box)));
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
    pieces[line_at(columns, across)].push_back({across, word.box.h, line_at(rows, along(kDown, word.box)), has_value});
  }
  std::vector<Line> parts;
  for (size_t i = 0; i < pieces.size(); ++i) append_parts(columns.lines[i], std::move(pieces[i]), parts);
  return parts;
}

}  // namespace

void split_at_gutters(Lines& columns, const Lines& rows, const std::vector<Word>& words) {
  std::vector<Line> as_found = divided(columns, rows, words);
  std::vector<Line> anew = divided(joined_where_words_cross(columns, rows, words), rows, words);
  columns.lines = std::move(anew.size() >= as_found.size() ? anew : as_found);
}

}  // namespace detr
