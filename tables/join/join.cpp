// Tables that run over pages.
#include <utility>

#include "base/text.h"
#include "data/words/scripts.h"
#include "tables/geometry.h"
#include "tables/table.h"

namespace detr {
namespace {

// How many of the first rows say the same in both.
int repeated_rows(const Table& first, const Table& next) {
  int repeated = 0;
  for (int row = 0; row < std::min({std::max(first.header_rows(), 1), first.rows(), next.rows() - 1}); ++row) {
    bool closed = true;
    for (int column = 0; column < first.columns(); ++column) {
      if (first.at(row, column).text != next.at(row, column).text) return repeated;
      closed &= next.at(row, column).rows.end == row + 1;
    }
    if (closed) repeated = row + 1;
  }
  return repeated;
}

// Words at the top of a column whose last cell so far was a figure, and whose next is one again.
bool has_own_header(const Table& first, const Table& next) {
  for (int column = 1; column < first.columns() && next.rows() > 1; ++column) {
    const bool figures =
        is_figure(first.at(first.rows() - 1, column).text) && is_figure(next.at(next.rows() - 1, column).text);
    if (figures && direction_of(next.at(0, column).text) != Direction::kNeutral && next.at(0, column).text.size() > 3)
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

// "Table 3" and "Table 3 (continued)" are one table's.
bool has_own_caption(const ExtractedTable& first, const ExtractedTable& next) {
  const auto label = [](std::string_view caption) {
    const size_t number = std::min(caption.find_first_of("0123456789"), caption.size());
    return lower_case(caption.substr(0, caption.find_last_of("0123456789", caption.find(' ', number)) + 1));
  };
  return !next.caption.empty() && (first.caption.empty() || label(first.caption) != label(next.caption));
}

bool continues(const ExtractedTable& first, const ExtractedTable& next) {
  if (first.source != next.source || first.page == 0 || next.page != std::max(first.page, first.last_page) + 1)
    return false;
  if (first.table.cells().empty() || first.table.columns() != next.table.columns() || first.turned != next.turned)
    return false;
  const int rows = first.table.rows() + next.table.rows();
  if (rows > kMostLines || rows * first.table.columns() > kMostSlots || has_own_caption(first, next)) return false;
  return repeated_rows(first.table, next.table) > 0 ||
         (have_like_widths(first, next) && !has_own_header(first.table, next.table));
}

void append_rows(ExtractedTable& first, const ExtractedTable& next) {
  const int repeated = repeated_rows(first.table, next.table);
  const int shift = first.table.rows() - repeated;
  std::vector<Cell> cells = first.table.cells();
  for (Cell cell : next.table.cells()) {
    if (cell.rows.first < repeated) continue;
    cell.rows = {cell.rows.first + shift, cell.rows.end + shift};
    cell.column_header = false;
    cell.page = next.page;
    cells.push_back(std::move(cell));
  }
  first.table = Table(std::move(cells), first.source);
  first.last_page = next.page;
  first.score = std::min(first.score, next.score);
  first.unplaced.insert(first.unplaced.end(), next.unplaced.begin(), next.unplaced.end());
}

}  // namespace

std::vector<ExtractedTable> TableJoiner::add(std::vector<ExtractedTable> page) {
  if (!open_.empty() && !page.empty() && continues(open_[0], page[0])) {
    append_rows(open_[0], page[0]);
    page.erase(page.begin());
    if (page.empty()) return {};
  }
  std::vector<ExtractedTable> done = finish();
  std::ranges::move(page, std::back_inserter(done));
  if (page.empty()) return done;
  open_.push_back(std::move(done.back()));
  done.pop_back();
  return done;
}

std::vector<ExtractedTable> TableJoiner::finish() { return std::exchange(open_, {}); }

}  // namespace detr
