#include "data/synth/render.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace detr::synth {
namespace {

// kRules: above, below and under the header, as journals set tables.
enum class Ruling : uint8_t { kNone, kRules, kRows, kGrid };

class Painter {
 public:
  Painter(const Content& content, const Typeset& typeset, const cv::Rect& view)
      : content_(content), typeset_(typeset), origin_(view.tl()), page_(view.size(), CV_8UC3, cv::Scalar::all(255)) {}

  void shade_rows(int first, int end, const cv::Scalar& colour) {
    cv::rectangle(page_, corner(first, 0), corner(end, content_.columns), colour, cv::FILLED);
  }

  void rule(Ruling ruling, const cv::Scalar& colour) {
    if (ruling == Ruling::kNone) return;
    for (int row = 0; row <= content_.rows; ++row) {
      const bool major = row == 0 || row == content_.header_rows || row == content_.rows;
      for (int column = 0; column <= content_.columns; ++column) {
        if (column < content_.columns && (major || ruling != Ruling::kRules) && !crosses_cell(row, column, true)) {
          cv::line(page_, corner(row, column), corner(row, column + 1), colour);
        }
        if (row < content_.rows && ruling == Ruling::kGrid && !crosses_cell(row, column, false)) {
          cv::line(page_, corner(row, column), corner(row + 1, column), colour);
        }
      }
    }
    const cv::Point gap(3, 0);
    for (const Cell& cell : content_.cells) {
      if (cell.role == Role::kHeader && cell.columns > 1) {
        cv::line(page_, corner(cell.row_end(), cell.column) + gap, corner(cell.row_end(), cell.column_end()) - gap,
                 colour);
      } else if (cell.role == Role::kTotal && cell.column > 0) {
        cv::line(page_, corner(cell.row, cell.column) + gap, corner(cell.row, cell.column_end()) - gap, colour);
      }
    }
  }

  cv::Mat& page() { return page_; }

 private:
  [[nodiscard]] cv::Point corner(int row, int column) const {
    return cv::Point(cvRound(typeset_.xs[column]), cvRound(typeset_.ys[row])) - origin_;
  }

  // Whether the top or the left side of a slot lies inside a spanning cell.
  [[nodiscard]] bool crosses_cell(int row, int column, bool top) const {
    return std::ranges::any_of(content_.cells, [&](const Cell& cell) {
      return row >= cell.row + (top ? 1 : 0) && row < cell.row_end() && column >= cell.column + (top ? 0 : 1) &&
             column < cell.column_end();
    });
  }

  const Content& content_;
  const Typeset& typeset_;
  cv::Point origin_;
  cv::Mat page_;
};

cv::Scalar tint(Random& random, double darkest, double lightest) {
  if (random.chance(0.5)) return cv::Scalar::all(random.uniform(darkest, lightest));
  return {random.uniform(darkest, lightest), random.uniform(darkest, lightest), random.uniform(darkest, lightest)};
}

}  // namespace

cv::Mat render(const Content& content, Typeset& typeset, const cv::Rect& view, Random& random) {
  Painter painter(content, typeset, view);
  const bool shaded_header = content.header_rows > 0 && random.chance(0.25);
  const bool dark_header = shaded_header && random.chance(0.25);
  if (random.chance(0.2)) {
    const cv::Scalar stripe = tint(random, 215, 245);
    for (int row = content.header_rows + random.integer(0, 1); row < content.rows; row += 2) {
      painter.shade_rows(row, row + 1, stripe);
    }
  }
  if (shaded_header)
    painter.shade_rows(0, content.header_rows, dark_header ? tint(random, 30, 120) : tint(random, 185, 235));
  constexpr std::array kRulings = {Ruling::kNone,  Ruling::kRules, Ruling::kRules, Ruling::kRules,
                                   Ruling::kRules, Ruling::kRows,  Ruling::kGrid};
  const Ruling ruling = random.pick(kRulings);
  painter.rule(ruling, cv::Scalar::all(random.uniform(0, 170)));

  const auto ink = cv::Vec3b::all(random.integer(0, 50));
  for (const Word& word : typeset.words) {
    const bool reversed = dark_header && word.cell >= 0 && content.cells[word.cell].role == Role::kHeader;
    typeset.fonts[static_cast<int>(word.weight)].draw(
        painter.page(), word.text, {word.box.x - view.x, word.baseline - view.y}, reversed ? cv::Vec3b::all(255) : ink);
  }
  if (random.chance(0.15)) cv::GaussianBlur(painter.page(), painter.page(), {3, 3}, random.uniform(0.3, 0.7));
  return painter.page();
}

}  // namespace detr::synth
