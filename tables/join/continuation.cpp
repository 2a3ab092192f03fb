#include "tables/join/continuation.h"

#include "base/unicode.h"
#include "data/characters.h"
#include "data/words/scripts.h"
#include "tables/geometry.h"
#include "tables/text/captions.h"
#include "tables/text/cell_text.h"

namespace detr {
namespace {

constexpr int kMostHeadRows = 6;

// Of a column's cells below the header, the share that are so.
template <typename Holds>
double share_of_column(const Table& table, int column, const Holds& holds) {
  const int first = std::min(std::max(table.header_rows(), 1), table.rows() - 1);
  int count = 0;
  for (int row = first; row < table.rows(); ++row) count += holds(table.at(row, column).text) ? 1 : 0;
  return 1.0 * count / (table.rows() - first);
}

bool is_always_filled(const Table& table, int column) {
  return share_of_column(table, column, [](const std::string& text) { return !text.empty(); }) >= 0.8;
}

bool has_figures(const Table& table, int column) { return share_of_column(table, column, is_figure) >= 0.7; }

bool begins_small(std::string_view text) { return !text.empty() && is_small_letter(code_points(text)[0]); }

int count_texts(const Table& table, int row) {
  int count = 0;
  for (int column = 0; column < table.columns(); ++column) {
    count += table.at(row, column).columns.first == column && !table.at(row, column).text.empty() ? 1 : 0;
  }
  return count;
}

bool say_the_same(const Table& first, int own, const Table& next, int row) {
  for (int column = 0; column < first.columns(); ++column) {
    if (first.at(own, column).text != next.at(row, column).text) return false;
  }
  return true;
}

// Words at the top of a column whose last cell so far was a figure, and whose next is one again.
bool has_own_header(const Table& last, const Table& next) {
  for (int column = 1; column < last.columns() && next.rows() > 1; ++column) {
    const bool figures =
        is_figure(last.at(last.rows() - 1, column).text) && is_figure(next.at(next.rows() - 1, column).text);
    const Cell& top = next.at(0, column);
    if (figures && top.columns.size() < next.columns() && direction_of(top.text) != Direction::kNeutral &&
        top.text.size() > 3)
      return true;
  }
  return false;
}

// Facing pages have different margins, so only the widths are compared.
bool have_like_widths(const ExtractedTable& first, const ExtractedTable& next) {
  const Axis axis = first.turned ? kDown : kAcross;
  const auto [narrower, wider] = std::minmax({along(axis, first.box).length(), along(axis, next.box).length()});
  return narrower > 0.75 * wider;
}

// From the top down.
std::vector<std::vector<Word>> lines_of_words(std::span<const Word> given) {
  std::vector<Word> words(given.begin(), given.end());
  std::ranges::sort(words, {}, [](const Word& word) { return along(kDown, word.box).centre(); });
  std::vector<std::vector<Word>> lines;
  for (Word& word : words) {
    if (lines.empty() || along(kDown, word.box).share_in(along(kDown, lines.back()[0].box)) < 0.5) lines.emplace_back();
    lines.back().push_back(std::move(word));
  }
  for (std::vector<Word>& line : lines) std::ranges::sort(line, {}, [](const Word& word) { return word.box.x; });
  return lines;
}

// The line as a row of that table. Empty if one of its phrases lies in no column, or in two.
std::vector<Cell> as_row(const std::vector<Word>& line, const std::vector<Interval>& columns, int row) {
  std::vector<std::vector<Word>> held(columns.size());
  for (size_t first = 0, end = 0; first < line.size(); first = end) {
    Interval phrase = along(kAcross, line[first].box);
    for (end = first + 1; end < line.size() && line[end].box.x - phrase.to < 0.6 * line[end].box.h; ++end) {
      phrase = phrase.hull(along(kAcross, line[end].box));
    }
    const auto meets = [&](Interval column) { return column.overlap(phrase) > 0; };
    if (std::ranges::count_if(columns, meets) != 1) return {};
    std::ranges::copy(std::span(line).subspan(first, end - first),
                      std::back_inserter(held[std::ranges::find_if(columns, meets) - columns.begin()]));
  }
  std::vector<Cell> cells;
  cells.reserve(columns.size());
  for (int i = 0; i < std::ssize(columns); ++i) {
    cells.push_back({{row, row + 1}, {i, i + 1}, text_of(held[i], {}), box_of(columns[i], along(kDown, line[0].box))});
  }
  return cells;
}

bool is_record_of(const std::vector<Cell>& row, const Table& table) {
  int filled = 0;
  int lacking = 0;
  for (int column = 0; column < std::ssize(row); ++column) {
    const std::string& text = row[column].text;
    if (has_figures(table, column) && has_letter_or_digit(text) &&
        text.find_first_of("0123456789") == std::string::npos)
      return false;
    filled += text.empty() ? 0 : 1;
    lacking += text.empty() && is_always_filled(table, column) ? 1 : 0;
  }
  return filled >= 2 && lacking < filled;
}

}  // namespace

int count_repeated_rows(const Table& first, const Table& next) {
  int head = std::max(first.header_rows(), 1);
  if (head < first.rows() && count_texts(first, head - 1) == 1) ++head;
  int repeated = 0;
  for (int row = 0; row < std::min(next.rows(), kMostHeadRows); ++row) {
    bool again = false;
    for (int own = 0; own < std::min(head, first.rows()); ++own) again |= say_the_same(first, own, next, row);
    if (!again && (row > 0 || count_texts(next, row) > 1)) break;
    bool closed = true;
    for (int column = 0; column < next.columns(); ++column) closed &= next.at(row, column).rows.end == row + 1;
    if (again && closed) repeated = row + 1;
  }
  return repeated;
}

bool continues(const ExtractedTable& first, const ExtractedTable& last, const ExtractedTable& next) {
  if (last.source != next.source || last.page == 0 || next.page != last.page + 1) return false;
  if (last.table.cells().empty() || last.table.columns() != next.table.columns() || last.turned != next.turned)
    return false;
  if (!next.caption.empty() && number_of_caption(first.caption) != number_of_caption(next.caption)) return false;
  return count_repeated_rows(first.table, next.table) > 0 ||
         (have_like_widths(last, next) && !has_own_header(last.table, next.table));
}

bool is_rest_of_row(const Table& last, const Table& next, int row) {
  const int end = last.rows() - 1;
  if (row >= next.rows() || end < 1) return false;
  bool has_gap = false;
  for (int column = 0; column < last.columns(); ++column) {
    const Cell& above = last.at(end, column);
    const Cell& below = next.at(row, column);
    const bool both = !above.text.empty() && !below.text.empty();
    if (above.columns != below.columns || below.rows.size() > 1 ||
        (both && (is_figure(below.text) || has_figures(last, column))))
      return false;
    has_gap |= !both && is_always_filled(last, column);
  }
  const std::string& label = next.at(row, 0).text;
  return has_gap && (label.empty() ? is_always_filled(last, 0)
                                   : begins_small(label) && share_of_column(last, 0, begins_small) < 0.3);
}

Table stray_rows(const Table& last, std::span<const Word> above, std::span<const Word> before) {
  constexpr int kMostLinesPassed = 3;
  std::vector<Interval> columns(last.columns(), Interval::none());
  for (const Cell& cell : last.cells()) {
    if (cell.columns.size() == 1) columns[cell.columns.first] = along(kAcross, cell.box);
  }
  std::vector<Cell> cells;
  int passed = 0;
  for (const std::vector<Word>& line : lines_of_words(above)) {
    const auto stood_there = [&](const Word& word) {
      return std::ranges::any_of(
          before, [&](const Word& other) { return other.text == word.text && share_in(word.box, other.box) > 0.8; });
    };
    const bool is_running_head = line[0].box.y < last.box().y && stood_there(line[0]);
    const int rows = static_cast<int>(cells.size() / columns.size());
    const std::vector<Cell> row = is_running_head ? std::vector<Cell>() : as_row(line, columns, rows);
    const bool near = rows == 0 || line[0].box.y - cells.back().box.y < 3 * line[0].box.h;
    if (near && is_record_of(row, last)) {
      std::ranges::copy(row, std::back_inserter(cells));
    } else if (rows > 0 || ++passed > kMostLinesPassed || !number_of_caption(text_of(line, {})).empty()) {
      break;
    }
  }
  return {std::move(cells), "the page"};
}

}  // namespace detr
