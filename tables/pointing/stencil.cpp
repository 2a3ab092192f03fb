#include "tables/pointing/stencil.h"

#include <map>
#include <numbers>

#include "tables/grid/labels.h"
#include "tables/text/cell_text.h"

namespace detr {
namespace {

constexpr double kRadiansADegree = std::numbers::pi / 180;

Box turned_round_origin(const Box& box, double degrees, bool sideways) {
  if (degrees == 0) return box;
  const double cos = std::cos(degrees * kRadiansADegree);
  const double sin = std::sin(degrees * kRadiansADegree);
  const double x = along(kAcross, box).centre();
  const double y = along(kDown, box).centre();
  const auto [w, h] = sideways ? std::pair(box.h, box.w) : std::pair(box.w, box.h);
  return {(x * cos) - (y * sin) - (w / 2), (x * sin) + (y * cos) - (h / 2), w, h};
}

// The median direction of the rows, from each one's first cell to its last.
double direction_of_rows(const Table& table, double otherwise) {
  std::vector<double> angles;
  for (int row = 0; row < table.rows(); ++row) {
    const Cell& first = table.at(row, 0);
    const Cell& last = table.at(row, table.columns() - 1);
    if (&first == &last || first.rows != last.rows) continue;
    const auto way = [&](Axis axis) { return along(axis, last.box).centre() - along(axis, first.box).centre(); };
    angles.push_back(otherwise +
                     std::remainder((std::atan2(way(kDown), way(kAcross)) / kRadiansADegree) - otherwise, 360));
  }
  std::ranges::sort(angles);
  return angles.empty() ? otherwise : angles[angles.size() / 2];
}

double summed_row_heights(const Table& table, const Stencil& stencil) {
  std::map<int, Interval> rows;
  for (const Cell& cell : table.cells()) {
    if (cell.rows.size() > 1) continue;
    Interval& row = rows.try_emplace(cell.rows.first, Interval::none()).first->second;
    row = row.hull(along(kDown, stencil.levelled(cell.box)));
  }
  double sum = 0;
  for (const auto& [number, row] : rows) sum += row.length();
  return sum;
}

// A quarter turn, and a scan's skew if that makes the rows clearly thinner.
double angle_of_table(const ExtractedTable& found) {
  const double square = angle_of(turn_of_table(found));
  const double skewed = direction_of_rows(found.table, square);
  const auto heights = [&](double angle) { return summed_row_heights(found.table, {.angle = angle}); };
  return std::abs(skewed - square) < 10 && heights(skewed) < 0.95 * heights(square) ? skewed : square;
}

bool is_marked(const Cell& cell) { return cell.rows.size() * cell.columns.size() > 1 || cell.projected_row_header; }

}  // namespace

double angle_of(Turn turn) {
  if (is_sideways(turn)) return turn == Turn::kReadsUp ? -90 : 90;
  return turn == Turn::kUpright ? 0 : 180;
}

Box part_on_page(const Box& box, cv::Size2d page) {
  const cv::Rect2d part = cv::Rect2d(box.x, box.y, box.w, box.h) & cv::Rect2d({}, page);
  return {part.x, part.y, part.width, part.height};
}

bool holds_centre(const Box& outer, const Box& inner) {
  return std::ranges::all_of(std::array{kAcross, kDown}, [&](Axis axis) {
    const double centre = along(axis, inner).centre();
    return centre >= along(axis, outer).from && centre < along(axis, outer).to;
  });
}

std::vector<Interval> bands_of(std::span<const Word> words, Axis axis, double least_gap) {
  std::vector<Interval> extents(words.size());
  std::ranges::transform(words, extents.begin(), [&](const Word& word) { return along(axis, word.box); });
  std::ranges::sort(extents, {}, &Interval::from);
  std::vector<Interval> bands;
  for (const Interval& extent : extents) {
    if (bands.empty() || extent.from - bands.back().to >= least_gap) bands.push_back(extent);
    bands.back() = bands.back().hull(extent);
  }
  return bands;
}

bool Stencil::is_sideways() const { return std::abs(std::remainder(angle, 180)) > 45; }
Box Stencil::levelled(const Box& box) const { return turned_round_origin(box, -angle, is_sideways()); }
Box Stencil::on_page(const Box& box) const { return turned_round_origin(box, angle, is_sideways()); }

std::vector<Word> Stencil::levelled(std::vector<Word> words) const {
  for (Word& word : words) word.box = levelled(word.box);
  return words;
}

Grid Stencil::grid() const {
  Grid both;
  for (const Axis axis : {kAcross, kDown}) {
    for (int i = 0; i < lines(axis); ++i) both[axis].lines.push_back({{edges[axis][i], edges[axis][i + 1]}, 1});
  }
  return both;
}

Box Stencil::box_of_slots(Range rows, Range columns) const {
  return box_of({edges[kAcross][columns.first], edges[kAcross][columns.end]},
                {edges[kDown][rows.first], edges[kDown][rows.end]});
}

std::vector<Word> Stencil::covered(std::span<const Word> words) const {
  std::vector<Word> inside;
  std::ranges::copy_if(words, std::back_inserter(inside),
                       [&](const Word& word) { return holds_centre(box(), levelled(word.box)); });
  return inside;
}

void Stencil::add_edge(Axis axis, double place) {
  const auto next = std::ranges::lower_bound(edges[axis], place);
  const int edge = static_cast<int>(next - edges[axis].begin());
  edges[axis].insert(next, place);
  if (axis == kDown && header_rows > 0 && header_rows >= edge) ++header_rows;
  for (Cell span : std::exchange(spans, {})) {
    Range& range = range_of(span, axis);
    if (range == Range{edge - 1, edge}) {  // it is divided with its line
      spans.push_back(span);
      if (range_of(span, other(axis)).size() == 1) continue;
      range = {edge, edge + 1};
    } else {
      range = {range.first + (range.first >= edge ? 1 : 0), range.end + (range.end >= edge ? 1 : 0)};
    }
    spans.push_back(span);
  }
}

void Stencil::remove_edge(Axis axis, int edge) {
  edges[axis].erase(edges[axis].begin() + edge);
  const auto renumbered = [&](Range range) {
    return Range{std::max(range.first - (range.first >= edge ? 1 : 0), 0),
                 std::min(range.end - (range.end > edge ? 1 : 0), lines(axis))};
  };
  if (axis == kDown) header_rows = renumbered({0, header_rows}).end;
  for (Cell span : std::exchange(spans, {})) {
    range_of(span, axis) = renumbered(range_of(span, axis));
    if (range_of(span, axis).size() > 0) merge(span);
  }
}

void Stencil::merge(Cell cell) {
  const auto meets = [&](const Cell& span) { return share_a_slot(span, cell); };
  for (auto met = std::ranges::find_if(spans, meets); met != spans.end(); met = std::ranges::find_if(spans, meets)) {
    for (const Axis axis : {kAcross, kDown}) {
      Range& own = range_of(cell, axis);
      own = {std::min(own.first, range_of(*met, axis).first), std::max(own.end, range_of(*met, axis).end)};
    }
    spans.erase(met);
  }
  if (is_marked(cell)) spans.push_back(cell);
  set_header(header_rows);
}

void Stencil::set_header(int rows) {
  header_rows = rows;
  std::ranges::sort(spans, {}, [](const Cell& span) { return span.rows.first; });
  for (const Cell& span : spans) {
    if (span.rows.first < header_rows) header_rows = std::max(header_rows, span.rows.end);
  }
}

Table Stencil::filled(const std::vector<Word>& words, const std::string& source, bool joins_hyphens) const {
  check_grid_size(lines(kDown), lines(kAcross), source);
  std::vector<Cell> cells = spans;
  const Cell last{{lines(kDown) - 1, lines(kDown)}, {lines(kAcross) - 1, lines(kAcross)}};
  if (std::ranges::none_of(spans, [&](const Cell& span) { return share_a_slot(span, last); })) cells.push_back(last);
  const Table empty(std::move(cells), source);

  const Grid level_grid = grid();
  const std::vector<Word> level_words = levelled(words);
  std::vector<std::vector<Word>> held(empty.cells().size());
  for (const Word& word : level_words) {
    const auto line = [&](Axis axis) { return level_grid[axis].line_at(along(axis, word.box)); };
    held[empty.index_at(line(kDown), line(kAcross))].push_back(word);
  }
  cells = empty.cells();
  for (size_t i = 0; i < cells.size(); ++i) {
    Cell& cell = cells[i];
    cell.box = on_page(box_of_slots(cell.rows, cell.columns));
    cell.column_header = cell.rows.first < header_rows;
    cell.projected_row_header &= !cell.column_header;
    cell.confidence = least_confidence(held[i]);
    cell.text = text_of(held[i], joins_hyphens ? level_words : std::span<const Word>());
  }
  return {std::move(cells), source};
}

Stencil stencil_of(const ExtractedTable& found) {
  Stencil stencil{.angle = angle_of_table(found)};
  Table level = found.table;
  for (int i = 0; i < std::ssize(level.cells()); ++i) level.set_box(i, stencil.levelled(level.cells()[i].box));
  stencil.edges = {edges_along(kAcross, level), edges_along(kDown, level)};
  stencil.header_rows = level.header_rows();
  for (const Cell& cell : level.cells()) {
    if (is_marked(cell))
      stencil.spans.push_back(
          {.rows = cell.rows, .columns = cell.columns, .projected_row_header = cell.projected_row_header});
  }
  return stencil;
}

}  // namespace detr
