// Tables that run over pages.
#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "tables/geometry.h"
#include "tables/join/continuation.h"
#include "tables/text/cell_text.h"

namespace detr {

// A table that may go on. Its cells are indexed only when it ends, so that joining takes linear time.
class TableJoiner::Open {
 public:
  Open(ExtractedTable first, std::span<const Word> words)
      : whole_(std::move(first)),
        last_(whole_),
        cells_(whole_.table.cells()),
        rows_(whole_.table.rows()),
        words_(words.begin(), words.end()) {}

  [[nodiscard]] bool goes_on_with(const ExtractedTable& next) const { return continues(whole_, last_, next); }

  void append(ExtractedTable next, std::span<const Word> words) {
    const int repeated = count_repeated_rows(whole_.table, next.table);
    const bool rejoins = is_rest_of_row(last_.table, next.table, repeated);
    const int shift = rows_ - repeated - (rejoins ? 1 : 0);
    for (Cell cell : next.table.cells()) {
      if (cell.rows.first < repeated) continue;
      cell.rows = {cell.rows.first + shift, cell.rows.end + shift};
      cell.column_header = false;
      cell.page = next.page;
      cell.rows.first < rows_ ? add_to_last_row(cell) : cells_.push_back(std::move(cell));
    }
    rows_ = next.table.rows() + shift;
    whole_.last_page = next.page;
    whole_.score = std::min(whole_.score, next.score);
    for (const std::string& doubt : next.doubts)
      whole_.doubts.push_back(fmt::format("In the part on page {}: {}", next.page, doubt));
    std::ranges::move(next.unplaced, std::back_inserter(whole_.unplaced));
    last_ = std::move(next);
    words_.assign(words.begin(), words.end());
  }

  void append_stray_rows(std::span<const Word> words, double bottom) {
    if (last_.turned || last_.page == 0 || last_.table.cells().empty()) return;
    std::vector<Word> above;
    std::ranges::copy_if(words, std::back_inserter(above),
                         [&](const Word& word) { return word.box.y + word.box.h < bottom; });
    Table rows = stray_rows(last_.table, above, words_);
    if (!rows.cells().empty()) append({.table = std::move(rows), .page = last_.page + 1}, {});
  }

  ExtractedTable close() && {
    whole_.table = Table(std::move(cells_), whole_.source);
    return std::move(whole_);
  }

 private:
  void add_to_last_row(const Cell& rest) {
    const auto is_above = [&](const Cell& cell) { return cell.rows.end == rows_ && cell.columns == rest.columns; };
    const auto cell = std::ranges::find_if(cells_ | std::views::reverse, is_above);
    if (cell == cells_.rend() || rest.text.empty()) return;
    const std::vector<Word> lines = {{{0, 0, 1, 1}, cell->text}, {{0, 2, 1, 1}, rest.text}};
    cell->text = text_of(lines, lines);
    cell->value.reset();
  }

  ExtractedTable whole_, last_;  // until it is closed, the first has only its first page's cells
  std::vector<Cell> cells_;
  int rows_;
  std::vector<Word> words_;  // of the last page
};

std::vector<ExtractedTable> TableJoiner::add(std::vector<ExtractedTable> page, std::span<const Word> words) {
  if (open_ && !page.empty() && open_->goes_on_with(page[0])) {
    open_->append(std::move(page[0]), words);
    page.erase(page.begin());
    if (page.empty()) return {};
  } else if (open_) {
    open_->append_stray_rows(words, page.empty() ? HUGE_VAL : page[0].box.y);
  }
  std::vector<ExtractedTable> done = finish();
  if (page.empty()) return done;
  std::move(page.begin(), page.end() - 1, std::back_inserter(done));
  open_ = std::make_shared<Open>(std::move(page.back()), words);
  return done;
}

std::vector<ExtractedTable> TableJoiner::finish() {
  std::vector<ExtractedTable> done;
  if (open_) done.push_back(std::move(*std::exchange(open_, {})).close());
  return done;
}

}  // namespace detr
