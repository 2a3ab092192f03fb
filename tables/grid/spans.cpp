#include "tables/grid/spans.h"

#include <map>
#include <utility>

#include "data/words/scripts.h"
#include "tables/table.h"

namespace detr {
namespace {

// In the heights of words.
constexpr double kWidestSpace = 0.45;
constexpr double kWidestLineGap = 0.8;

bool overlap(const Cell& a, const Cell& b) { return a.rows.meets(b.rows) && a.columns.meets(b.columns); }
bool holds(const Cell& outer, const Cell& inner) {
  return outer.rows.first <= inner.rows.first && outer.rows.end >= inner.rows.end &&
         outer.columns.first <= inner.columns.first && outer.columns.end >= inner.columns.end;
}

// The words whose centres lie in each slot.
class SlotTexts {
 public:
  SlotTexts(const Grid& grid, std::span<const Word> words) {
    for (const Word& word : words) {
      boxes_[{grid[kDown].line_at(along(kDown, word.box)), grid[kAcross].line_at(along(kAcross, word.box))}].push_back(
          word.box);
    }
  }

  // What the words of those slots cover on that axis. Its length is negative if there are none.
  [[nodiscard]] Interval text_of(const Cell& cell, Axis axis) const {
    Interval hull = Interval::none();
    for (int row = cell.rows.first; row < cell.rows.end; ++row) {
      for (auto slot = boxes_.lower_bound({row, cell.columns.first});
           slot != boxes_.lower_bound({row, cell.columns.end}); ++slot) {
        for (const Box& box : slot->second) hull = hull.hull(along(axis, box));
      }
    }
    return hull;
  }

  [[nodiscard]] bool has_text(const Cell& cell) const { return text_of(cell, kDown).length() >= 0; }

  // Whether a cut through the cell has text on both sides, and more than a space or a line's gap between.
  [[nodiscard]] bool has_two_texts(Cell cell, double height) const {
    for (const Axis axis : {kAcross, kDown}) {
      for (int cut = range_of(cell, axis).first + 1; cut < range_of(cell, axis).end; ++cut) {
        const auto [before, after] = halves(cell, axis, cut);
        const double gap = text_of(after, axis).from - text_of(before, axis).to;
        if (std::isfinite(gap) && gap > (axis == kAcross ? 2 * kWidestSpace : kWidestLineGap) * height) return true;
      }
    }
    return false;
  }

  static std::pair<Cell, Cell> halves(const Cell& cell, Axis axis, int cut) {
    std::pair parts(cell, cell);
    range_of(parts.first, axis).end = range_of(parts.second, axis).first = cut;
    return parts;
  }

 private:
  std::map<std::pair<int, int>, std::vector<Box>> boxes_;
};

void append_cut_at_rules(Cell cell, const Grid& grid, const Ruling& ruling, const SlotTexts& slots,
                         std::vector<Cell>& parts) {
  for (const Axis axis : {kAcross, kDown}) {
    for (int cut = range_of(cell, axis).first + 1; cut < range_of(cell, axis).end; ++cut) {
      if (!ruling.parts(grid, axis, cut, range_of(cell, other(axis)))) continue;
      const auto [before, after] = SlotTexts::halves(cell, axis, cut);
      // Elsewhere it may be the edge of a stripe.
      if (!ruling.is_grid() && (!slots.has_text(before) || !slots.has_text(after))) continue;
      append_cut_at_rules(before, grid, ruling, slots, parts);
      append_cut_at_rules(after, grid, ruling, slots, parts);
      return;
    }
  }
  if (cell.rows.size() * cell.columns.size() > 1) parts.push_back(std::move(cell));
}

// From that slot right and down, as far as rules that the table has elsewhere are missing.
Cell frame_from(int row, int column, const Grid& grid, const Ruling& ruling) {
  Cell cell{{row, row + 1}, {column, column + 1}};
  for (const Axis axis : {kAcross, kDown}) {
    const Range others = range_of(cell, other(axis));
    const auto is_open = [&](int cut) {
      for (int line = others.first; line < others.end; ++line) {
        if (ruling.parts(grid, axis, cut, {line, line + 1})) return false;
      }
      return ruling.is_ruled(axis, cut);
    };
    int& end = range_of(cell, axis).end;
    while (end < std::ssize(grid[axis].lines) && is_open(end)) ++end;
  }
  return cell;
}

std::vector<Cell> framed_cells(const Grid& grid, const Ruling& ruling) {
  std::vector<Cell> frames;
  std::vector<int> taken_until(grid[kAcross].lines.size());
  for (int row = 0; row < std::ssize(grid[kDown].lines); ++row) {
    for (int column = 0; column < std::ssize(taken_until); ++column) {
      if (taken_until[column] > row) continue;
      const Cell frame = frame_from(row, column, grid, ruling);
      const auto own = std::span(taken_until).subspan(column, frame.columns.size());
      if (frame.rows.size() * frame.columns.size() == 1 || std::ranges::max(own) > row) continue;
      std::ranges::fill(own, frame.rows.end);
      frames.push_back(frame);
    }
  }
  return frames;
}

// Each run of words on one line that are at most a space apart, as the box round their centres.
std::vector<Box> runs_of_words(const Grid& grid, std::span<const Word> words) {
  std::vector<Box> boxes(words.size());
  std::ranges::transform(words, boxes.begin(), &Word::box);
  const auto row_of = [&](const Box& box) { return grid[kDown].line_at(along(kDown, box)); };
  std::ranges::sort(boxes, {}, [&](const Box& box) { return std::pair(row_of(box), box.x); });
  std::vector<Box> runs;
  size_t first_in_row = 0;
  for (const Box& box : boxes) {
    if (!runs.empty() && row_of(runs.back()) != row_of(box)) first_in_row = runs.size();
    const auto run =
        std::find_if(runs.begin() + static_cast<int64_t>(first_in_row), runs.end(), [&](const Box& before) {
          return along(kDown, box).share_in(along(kDown, before)) > 0.7 &&
                 box.x - before.x - before.w < kWidestSpace * box.h;
        });
    if (run == runs.end()) {
      runs.push_back(box);
    } else {
      run->w = std::max(run->w, box.x + box.w - run->x);
    }
  }
  return runs;
}

}  // namespace

void cut_spans_at_rules(std::vector<Cell>& spans, const Grid& grid, const Ruling& ruling, std::span<const Word> words) {
  const SlotTexts slots(grid, words);
  for (const Cell& span : std::exchange(spans, {})) append_cut_at_rules(span, grid, ruling, slots, spans);
}

void merge_framed_slots(std::vector<Cell>& spans, const Grid& grid, const Ruling& ruling, std::span<const Word> words) {
  if (!ruling.is_grid()) return;
  const SlotTexts slots(grid, words);
  const double height = usual_height(words);
  for (const Cell& frame : framed_cells(grid, ruling)) {
    if (!slots.has_text(frame) || slots.has_two_texts(frame, height)) continue;
    if (std::ranges::any_of(spans, [&](const Cell& span) { return holds(span, frame); })) continue;
    std::erase_if(spans, [&](const Cell& span) { return overlap(span, frame); });
    spans.push_back(frame);
  }
}

void keep_phrases_whole(std::vector<Cell>& spans, const Grid& grid, const Ruling& ruling, std::span<const Word> words) {
  constexpr size_t kMostRowsCut = 2;
  const SlotTexts slots(grid, words);
  const double height = usual_height(words);
  std::map<std::pair<int, int>, std::vector<Cell>> cut;  // by their columns
  for (const Box& run : runs_of_words(grid, words)) {
    const int row = grid[kDown].line_at(along(kDown, run));
    const double slack = std::min(run.h, run.w / 2);
    const Range columns = grid[kAcross].touched_by({run.x + slack, run.x + run.w - slack});
    if (columns.size() > 1) cut[{columns.first, columns.end}].push_back({{row, row + 1}, columns});
  }
  for (const auto& [columns, cells] : cut) {
    // If it is so in most rows, the columns are merely close.
    if (cells.size() > std::max(kMostRowsCut, grid[kDown].lines.size() / 3)) continue;
    for (Cell cell : cells) {
      for (const Cell& span : spans) {
        if (span.rows != cell.rows || !overlap(span, cell)) continue;
        cell.columns = {std::min(cell.columns.first, span.columns.first), std::max(cell.columns.end, span.columns.end)};
      }
      const auto blocks = [&](const Cell& span) {
        return overlap(span, cell) && (!holds(cell, span) || holds(span, cell));
      };
      if (std::ranges::any_of(spans, blocks) || slots.has_two_texts(cell, height)) continue;
      std::erase_if(spans, [&](const Cell& span) { return overlap(span, cell); });
      append_cut_at_rules(cell, grid, ruling, slots, spans);
    }
  }
}

void fit_row_headers_to_text(std::vector<Cell>& spans, const Grid& grid, std::span<const Word> words) {
  const SlotTexts slots(grid, words);
  for (Cell& span : spans) {
    if (!span.projected_row_header || !slots.has_text(span)) continue;
    const Range reached = grid[kAcross].touched_by(slots.text_of(span, kAcross));
    if (reached.first == 0) span.columns.end = std::clamp(reached.end, span.columns.first + 1, span.columns.end);
  }
}

void centre_column_edges(Grid& grid, const std::vector<Cell>& spans, std::span<const Word> words) {
  std::vector<Line>& columns = grid[kAcross].lines;
  std::vector<Interval> texts(columns.size(), Interval::none());
  for (const Word& word : words) {
    const Interval across = along(kAcross, word.box);
    const int row = grid[kDown].line_at(along(kDown, word.box));
    const int column = grid[kAcross].line_at(across);
    const Cell slot{{row, row + 1}, {column, column + 1}};
    const auto spans_it = [&](const Cell& span) { return span.columns.size() > 1 && holds(span, slot); };
    if (std::ranges::none_of(spans, spans_it)) texts[column] = texts[column].hull(across);
  }
  for (size_t i = 1; i < columns.size(); ++i) {
    const Interval gap{texts[i - 1].to, texts[i].from};
    if (std::isfinite(gap.length()) && gap.length() > 0)
      columns[i - 1].extent.to = columns[i].extent.from = gap.centre();
  }
}

}  // namespace detr
