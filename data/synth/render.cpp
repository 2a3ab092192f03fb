#include "data/synth/render.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace detr::synth {
namespace {

class Painter {
 public:
  Painter(const Content& content, const Style& style, Typeset& typeset, const cv::Rect& view, Random& random)
      : content_(content),
        style_(style),
        typeset_(typeset),
        random_(random),
        origin_(view.tl()),
        page_(view.size(), CV_8UC3, cv::Scalar::all(255)),
        owners_(content.rows, content.columns, -1),
        roles_(content.rows, Role::kBody),
        ink_(cv::Vec3b::all(random.integer(0, random.chance(0.2) ? 100 : 40))) {
    for (int i = 0; i < std::ssize(content.cells); ++i) {
      const Cell& cell = content.cells[i];
      owners_({cell.row, cell.row_end()}, {cell.column, cell.column_end()}) = i;
      roles_[cell.row] = cell.role;
    }
  }

  cv::Mat run() && {
    fill_slots();
    if (style_.kind == Kind::kSheet && random_.chance(0.6)) rule_the_empty_sheet();
    rule_rows();
    rule_columns();
    underline();
    for (const Word& word : typeset_.words) write(word);
    if (style_.leaders) add_leaders();
    return page_;
  }

 private:
  [[nodiscard]] cv::Point corner(int row, int column) const {
    return cv::Point(cvRound(typeset_.xs[column]), cvRound(typeset_.ys[row])) - origin_;
  }

  [[nodiscard]] Fill fill_of(int row, int column, int phase) const {
    if (row < content_.header_rows) return style_.header ? style_.header : style_.body;
    if (roles_[row] == Role::kSection && style_.section) return style_.section;
    if (column == 0 && style_.stub) return style_.stub;
    const int band = style_.striped_columns ? column : (row - content_.header_rows) / style_.stripe_rows;
    return style_.stripe && band % 2 == phase ? style_.stripe : style_.body;
  }

  void fill_slots() {
    const int phase = random_.integer(0, 1);
    for (int row = 0; row < content_.rows; ++row) {
      for (int column = 0; column < content_.columns; ++column) {
        const int owner = owners_(row, column);
        const Cell cell = owner < 0 ? Cell{row, column} : content_.cells[owner];
        if (cell.row != row || cell.column != column) continue;
        const bool marked = style_.highlight && roles_[row] == Role::kBody && column > 0 && random_.chance(0.3);
        const Fill fill = marked ? style_.highlight : fill_of(row, column, phase);
        const cv::Rect area(corner(row, column), corner(cell.row_end(), cell.column_end()));
        if (fill) page_(area & cv::Rect({}, page_.size())) = *fill;
      }
    }
  }

  void rule(cv::Point from, cv::Point to, bool major) {
    const cv::Point across = from.y == to.y ? cv::Point(0, 1) : cv::Point(1, 0);
    if (major && style_.heavy) cv::line(page_, from + across, to + across, style_.rule_colour);
    for (cv::LineIterator at(page_, from, to); at.count-- > 0; ++at) {
      if (style_.dashed && (at.pos().x + at.pos().y) % 5 > 2) continue;
      page_.at<cv::Vec3b>(at.pos()) = cv::Vec3d(style_.rule_colour.val);
    }
  }

  [[nodiscard]] bool is_one_cell(int row, int column, int other_row, int other_column) const {
    return owners_(row, column) >= 0 && owners_(row, column) == owners_(other_row, other_column);
  }

  [[nodiscard]] bool has_rule_above(int row) const {
    const RowRules rules = style_.row_rules;
    if (row == 0 || row == content_.rows) return style_.framed || rules >= RowRules::kMajor;
    if (row <= content_.header_rows) return rules >= (row == content_.header_rows ? RowRules::kHeader : RowRules::kAll);
    const bool begins_group =
        roles_[row] != Role::kBody ||
        (row + 1 < content_.rows && is_one_cell(row, 0, row + 1, 0) && !is_one_cell(row, 0, row - 1, 0));
    return rules >= (begins_group ? RowRules::kGroups : RowRules::kAll);
  }

  void rule_rows() {
    for (int row = 0; row <= content_.rows; ++row) {
      const bool outer = row == 0 || row == content_.rows;
      for (int column = 0; column < content_.columns && has_rule_above(row); ++column) {
        if (!outer && is_one_cell(row, column, row - 1, column)) continue;
        rule(corner(row, column), corner(row, column + 1), outer || row == content_.header_rows);
      }
    }
  }

  void rule_columns() {
    for (int column = 0; column <= content_.columns; ++column) {
      const bool outer = column == 0 || column == content_.columns;
      if (outer ? !style_.framed : style_.column_rules < (column == 1 ? ColumnRules::kStub : ColumnRules::kAll))
        continue;
      for (int row = 0; row < content_.rows; ++row) {
        if (outer || !is_one_cell(row, column, row, column - 1))
          rule(corner(row, column), corner(row + 1, column), outer);
      }
    }
  }

  // Under a group's heading, and over a total's figures.
  void underline() {
    if (style_.row_rules == RowRules::kNone || style_.row_rules == RowRules::kAll) return;
    const cv::Point gap(style_.column_rules == ColumnRules::kAll ? 0 : 3, 0);
    for (const Cell& cell : content_.cells) {
      const bool is_group = cell.role == Role::kHeader && cell.columns > 1;
      const int row = is_group ? cell.row_end() : cell.row;
      if (is_group || (cell.role == Role::kTotal && cell.column > 0)) {
        rule(corner(row, cell.column) + gap, corner(row, cell.column_end()) - gap, false);
      }
    }
  }

  // A screenshot shows the sheet's lines beyond the last cell.
  void rule_the_empty_sheet() {
    const cv::Point first = corner(0, 0);
    const cv::Point last = corner(content_.rows, content_.columns);
    for (int row = 0; row <= content_.rows; ++row)
      rule({last.x, corner(row, 0).y}, {page_.cols, corner(row, 0).y}, false);
    if (!content_.footnote.empty()) return;
    for (int y = last.y; y < page_.rows; y += cvRound(style_.size * 1.6)) rule({first.x, y}, {page_.cols, y}, false);
    for (int column = 0; column <= content_.columns; ++column) {
      rule({corner(0, column).x, last.y}, {corner(0, column).x, page_.rows}, false);
    }
  }

  [[nodiscard]] cv::Vec3b ink_for(int cell) const {
    if (cell < 0) return ink_;
    // No rule and no other text lies just inside a cell's corner.
    const cv::Point inside = corner(content_.cells[cell].row, content_.cells[cell].column) + cv::Point(2, 2);
    const cv::Vec3b paper =
        page_.at<cv::Vec3b>(std::clamp(inside.y, 0, page_.rows - 1), std::clamp(inside.x, 0, page_.cols - 1));
    return paper[1] + paper[2] < 260 ? cv::Vec3b::all(255) : ink_;
  }

  void write(const Word& word) {
    if (word.cell != inked_cell_) cell_ink_ = ink_for(inked_cell_ = word.cell);
    Font& font = typeset_.fonts[static_cast<int>(word.weight)];
    if (word.cell >= 0 && content_.cells[word.cell].turned) {
      font.draw_upwards(page_, word.text, {word.baseline - origin_.x, word.box.br().y - origin_.y}, cell_ink_);
    } else {
      font.draw(page_, word.text, {word.box.x - origin_.x, word.baseline - origin_.y}, cell_ink_);
    }
  }

  // They are not among the words, and the labels pass over them, as FinTabNet's do.
  void add_leaders() {
    const double pitch = style_.size * random_.uniform(0.25, 0.7);
    for (size_t i = 0; i + 1 < typeset_.words.size(); ++i) {
      const Word& word = typeset_.words[i];
      if (word.cell < 0 || typeset_.words[i + 1].cell == word.cell) continue;
      const Cell& cell = content_.cells[word.cell];
      if (cell.column > 0 || cell.role == Role::kHeader || cell.columns * cell.rows > 1) continue;
      for (int dot = cvCeil(word.box.br().x / pitch); (dot + 1) * pitch < typeset_.xs[1]; ++dot) {
        typeset_.fonts[0].draw(page_, ".", {(dot * pitch) - origin_.x, word.baseline - origin_.y}, ink_);
      }
    }
  }

  const Content& content_;
  const Style& style_;
  Typeset& typeset_;
  Random& random_;
  cv::Point origin_;
  cv::Mat page_;
  cv::Mat1i owners_;         // each slot's cell, or -1
  std::vector<Role> roles_;  // by row
  cv::Vec3b ink_, cell_ink_ = ink_;
  int inked_cell_ = -1;
};

}  // namespace

cv::Mat render(const Content& content, const Style& style, Typeset& typeset, const cv::Rect& view, Random& random) {
  return Painter(content, style, typeset, view, random).run();
}

}  // namespace detr::synth
