#include "data/synth/labels.h"

namespace detr::synth {

std::vector<Label> label_table(const Content& content, const Typeset& typeset) {
  cv::Rect2d table;
  std::vector<cv::Rect2d> row_text(content.rows);
  std::vector<cv::Rect2d> column_text(content.columns);
  for (size_t i = 0; i < content.cells.size(); ++i) {
    const Cell& cell = content.cells[i];
    table |= typeset.text[i];
    if (cell.rows == 1) row_text[cell.row] |= typeset.text[i];
    if (cell.columns == 1) column_text[cell.column] |= typeset.text[i];
  }
  std::vector<double> xs = {table.x};
  for (int c = 1; c < content.columns; ++c) xs.push_back((column_text[c - 1].br().x + column_text[c].x) / 2);
  xs.push_back(table.br().x);
  std::vector<double> ys = {table.y};
  for (int r = 1; r < content.rows; ++r) ys.push_back((row_text[r - 1].br().y + row_text[r].y) / 2);
  ys.push_back(table.br().y);

  std::vector<Label> labels;
  const auto add = [&](TableClass kind, int row, int row_end, int column, int column_end) {
    labels.push_back({kind, {cv::Point2d(xs[column], ys[row]), cv::Point2d(xs[column_end], ys[row_end])}});
  };
  add(kTable, 0, content.rows, 0, content.columns);
  for (int c = 0; c < content.columns; ++c) add(kColumn, 0, content.rows, c, c + 1);
  for (int r = 0; r < content.rows; ++r) add(kRow, r, r + 1, 0, content.columns);
  if (content.header_rows > 0) add(kColumnHeader, 0, content.header_rows, 0, content.columns);
  for (const Cell& cell : content.cells) {
    if (cell.rows * cell.columns == 1) continue;
    add(cell.role == Role::kSection ? kProjectedRowHeader : kSpanningCell, cell.row, cell.row_end(), cell.column,
        cell.column_end());
  }
  return labels;
}

}  // namespace detr::synth
