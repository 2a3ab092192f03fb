#include "tables/grid/labels.h"

#include "base/messages.h"
#include "data/images/draw.h"
#include "tables/geometry.h"
#include "tables/grid/grid.h"

namespace detr {

std::vector<double> edges_along(Axis axis, const Table& table) {
  constexpr double kThinnestLine = 1;
  const int count = axis == kDown ? table.rows() : table.columns();
  std::vector<Interval> gaps(count + 1, {-HUGE_VAL, HUGE_VAL});
  for (const Cell& cell : table.cells()) {
    const Range range = range_of(cell, axis);
    gaps[range.first].to = std::min(gaps[range.first].to, along(axis, cell.box).from);
    gaps[range.end].from = std::max(gaps[range.end].from, along(axis, cell.box).to);
  }
  std::vector<double> edges = {gaps[0].to};
  for (int i = 1; i <= count; ++i) {
    int next = i;  // where only spanning cells lie, the lines share their room evenly
    while (std::isinf(gaps[next].from)) ++next;
    const double known = next == count ? gaps[next].from : gaps[next].centre();
    edges.push_back(edges.back() + std::max((known - edges.back()) / (next - i + 1), kThinnestLine));
  }
  return edges;
}

std::vector<Category> table_classes() {
  std::vector<Category> classes;
  classes.reserve(kTableClasses.size());
  for (const std::string_view name : kTableClasses) classes.push_back({std::ssize(classes), std::string(name)});
  return classes;
}

std::vector<Object> label_table(const Table& table) {
  if (!table.has_boxes()) return {};
  const std::vector<double> xs = edges_along(kAcross, table);
  const std::vector<double> ys = edges_along(kDown, table);
  std::vector<Object> labels;
  const auto add = [&](TablePart part, Range rows, Range columns) {
    labels.push_back({box_of({xs[columns.first], xs[columns.end]}, {ys[rows.first], ys[rows.end]}), 0, part});
  };
  const Range all_rows{0, table.rows()};
  const Range all_columns{0, table.columns()};
  add(kWholeTable, all_rows, all_columns);
  for (int column = 0; column < table.columns(); ++column) add(kColumn, all_rows, {column, column + 1});
  for (int row = 0; row < table.rows(); ++row) add(kRow, {row, row + 1}, all_columns);
  if (const int header = table.header_rows(); header > 0) add(kColumnHeader, {0, header}, all_columns);
  for (const Cell& cell : table.cells()) {
    if (cell.projected_row_header) {
      add(kProjectedRowHeader, cell.rows, all_columns);
    } else if (cell.rows.size() * cell.columns.size() > 1) {
      add(kSpanningCell, cell.rows, cell.columns);
    }
  }
  return labels;
}

std::vector<int> require_table_parts(const std::vector<Category>& categories, const std::string& owner) {
  std::vector<int> parts = table_parts_of(categories);
  if (!parts.empty()) return parts;
  throw InputError(
      "{}: cells need the classes \"table row\" and \"table column\", and these are not among its {}.\nA model that "
      "finds tables on a page goes to `extract --detector`.",
      owner, categories.size());
}

std::vector<Detection> as_table_parts(std::vector<Detection> detections, const std::vector<int>& parts) {
  for (Detection& detection : detections) detection.category = parts[detection.category];
  std::erase_if(detections, [](const Detection& detection) { return detection.category < 0; });
  return detections;
}

Table table_of_labels(const Sample& sample, const std::vector<int>& parts, const std::vector<Word>& words) {
  std::vector<Detection> labelled = as_detections(sample.objects);
  for (Detection& label : labelled) label.score = 1;
  return build_table(as_table_parts(labelled, parts), 1, words, sample.path.empty() ? sample.name : sample.path).table;
}

}  // namespace detr
