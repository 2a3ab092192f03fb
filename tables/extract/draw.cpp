#include "data/images/draw.h"
#include "tables/tables.h"

namespace detr {

cv::Mat draw_cells(const cv::Mat& image, std::span<const ExtractedTable> tables) {
  const std::vector<Category> kinds = {
      {0, "cell"}, {1, "column header"}, {2, "projected row header"}, {3, "spanning cell"}, {4, "unplaced word"}};
  std::vector<Detection> marks;
  for (const ExtractedTable& found : tables) {
    for (const Cell& cell : found.table.cells()) {
      int kind = cell.rows.size() * cell.columns.size() > 1 ? 3 : 0;
      if (cell.column_header && kind == 0) kind = 1;
      marks.push_back({cell.box, cell.score, cell.projected_row_header ? 2 : kind, 0});
    }
    for (const Word& word : found.unplaced) marks.push_back({word.box, 1, 4, 0});
  }
  return draw_outlines(image, marks, kinds);
}

}  // namespace detr
