#include "data/synth/typeset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

namespace detr::synth {
namespace {

// In units of the font's size.
constexpr double kAscent = 0.85;
constexpr double kDescent = 0.22;
constexpr double kIndent = 1;

struct Line {
  std::vector<std::string> words;
  double width = 0;
};

struct Paragraph {
  Weight weight;
  std::vector<Line> lines;
  double width = 0;
};

// Widens the tracks [first, first + count) evenly until together they are at least `needed`.
void make_room(std::vector<double>& tracks, int first, int count, double needed) {
  const double lacking = needed - std::accumulate(tracks.begin() + first, tracks.begin() + first + count, 0.0);
  for (int i = first; i < first + count; ++i) tracks[i] += std::max(lacking, 0.0) / count;
}

std::vector<double> boundaries(const std::vector<double>& tracks) {
  std::vector<double> lines(tracks.size() + 1);
  std::partial_sum(tracks.begin(), tracks.end(), lines.begin() + 1);
  return lines;
}

class Typesetter {
 public:
  Typesetter(const Content& content, const Family& family, Random& random)
      : content_(content),
        size_(random.uniform(9, 12.5)),
        leading_(std::round(size_ * random.uniform(1.1, 1.3))),
        x_padding_(size_ * random.uniform(0.4, 1.2)),
        y_padding_(std::round(size_ * std::exp(random.uniform(-2.3, -0.3)))),
        header_padding_(random.chance(0.5) ? std::round(size_ * random.uniform(0, 0.8)) : 0),
        page_width_(random.chance(0.3) ? random.uniform(290, 380) : random.uniform(560, 680)),
        centred_(random.chance(0.3)),
        header_weight_(random.chance(0.7) ? Weight::kBold : Weight::kRegular),
        section_weight_(static_cast<Weight>(random.integer(0, 2))),
        fills_page_(random.chance(0.8)) {
    const double squeeze = random.uniform(0.85, 1);
    for (const fs::path& file : family) result_.fonts.emplace_back(file, size_, squeeze);
  }

  Typeset run() && {
    wrap_cells();
    set_grid();
    const Paragraph caption = wrap(content_.caption, header_weight_, result_.xs.back());
    place(caption, {0, -height(caption) - (0.7 * size_), result_.xs.back(), 0}, Align::kLeft, -1);
    for (int i = 0; i < std::ssize(content_.cells); ++i) place_cell(i);
    place(wrap(content_.footnote, Weight::kRegular, result_.xs.back()),
          {0, result_.ys.back() + (0.7 * size_), result_.xs.back(), 0}, Align::kLeft, -1);
    return std::move(result_);
  }

 private:
  Font& font(Weight weight) { return result_.fonts[static_cast<int>(weight)]; }

  [[nodiscard]] double height(const Paragraph& text) const { return leading_ * static_cast<double>(text.lines.size()); }

  [[nodiscard]] Weight weight_of(Role role) const {
    if (role == Role::kBody) return Weight::kRegular;
    return role == Role::kSection ? section_weight_ : header_weight_;
  }

  Paragraph wrap(const std::string& text, Weight weight, double limit) {
    Paragraph paragraph{weight};
    const double space = font(weight).width(" ");
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      const double width = font(weight).width(word);
      if (paragraph.lines.empty() || paragraph.lines.back().width + space + width > limit) {
        paragraph.lines.push_back({.width = -space});
      }
      Line& line = paragraph.lines.back();
      line.words.push_back(word);
      paragraph.width = std::max(paragraph.width, line.width += space + width);
    }
    return paragraph;
  }

  void wrap_cells() {
    const double share = std::max(page_width_ / content_.columns, 5 * size_);
    for (const Cell& cell : content_.cells) {
      double limit = share * cell.columns * (cell.column == 0 ? 1.6 : 1);
      if (cell.role != Role::kHeader) limit = std::max(limit, 9 * size_);  // figures are not broken
      paragraphs_.push_back(wrap(cell.text, weight_of(cell.role), limit));
    }
  }

  void set_grid() {
    std::vector<double> widths(content_.columns);
    std::vector<double> heights(content_.rows);
    for (const bool spanning : {false, true}) {  // spanning cells take only what is still lacking
      for (size_t i = 0; i < content_.cells.size(); ++i) {
        const Cell& cell = content_.cells[i];
        const double indent = cell.indented ? kIndent * size_ : 0;
        if ((cell.columns > 1) == spanning) {
          make_room(widths, cell.column, cell.columns, paragraphs_[i].width + indent + (2 * x_padding_));
        }
        if ((cell.rows > 1) == spanning) make_room(heights, cell.row, cell.rows, height(paragraphs_[i]) + y_room(cell));
      }
    }
    if (fills_page_) make_room(widths, 0, content_.columns, page_width_);
    for (double& row : heights) row = std::ceil(row);
    result_.xs = boundaries(widths);
    result_.ys = boundaries(heights);
  }

  [[nodiscard]] double y_room(const Cell& cell) const {
    return y_padding_ + (cell.role == Role::kHeader ? header_padding_ : 0);
  }

  void place_cell(int index) {
    const Cell& cell = content_.cells[index];
    const Paragraph& text = paragraphs_[index];
    const double left = result_.xs[cell.column] + x_padding_ + (cell.indented ? kIndent * size_ : 0);
    const double spare = result_.ys[cell.row_end()] - result_.ys[cell.row] - height(text);
    const double top = result_.ys[cell.row] + ((centred_ ? spare : y_room(cell)) / 2);
    result_.text.push_back(
        place(text, {left, top, result_.xs[cell.column_end()] - x_padding_ - left, 0}, cell.align, index));
  }

  // From the top of `area` down. Returns the box round the words.
  cv::Rect2d place(const Paragraph& text, const cv::Rect2d& area, Align align, int cell) {
    cv::Rect2d all;
    double baseline = std::round(area.y + ((leading_ + ((kAscent - kDescent) * size_)) / 2));
    for (const Line& line : text.lines) {
      double x = area.x + ((area.width - line.width) * static_cast<int>(align) / 2);
      for (const std::string& word : line.words) {
        const cv::Rect2d box(x, baseline - (kAscent * size_), font(text.weight).width(word),
                             (kAscent + kDescent) * size_);
        result_.words.push_back({word, text.weight, box, baseline, cell});
        all |= box;
        x += box.width + font(text.weight).width(" ");
      }
      baseline += leading_;
    }
    return all;
  }

  const Content& content_;
  double size_, leading_, x_padding_, y_padding_, header_padding_, page_width_;
  bool centred_;
  Weight header_weight_, section_weight_;
  bool fills_page_;
  std::vector<Paragraph> paragraphs_;  // one a cell
  Typeset result_;
};

}  // namespace

Typeset typeset(const Content& content, const Family& family, Random& random) {
  return Typesetter(content, family, random).run();
}

}  // namespace detr::synth
