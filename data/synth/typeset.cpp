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
  double indent = 0;
};

struct Paragraph {
  Weight weight;
  std::vector<Line> lines;
  double width = 0;
  std::string sign;  // at the cell's left edge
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

double share_before(Align align) { return static_cast<int>(align) / 2.0; }

class Typesetter {
 public:
  Typesetter(const Content& content, const Style& style, const Family& family, Random& random)
      : content_(content),
        style_(style),
        random_(random),
        size_(style.size),
        leading_(std::round(size_ * style.leading)),
        x_padding_(size_ * style.x_padding),
        section_weight_(static_cast<Weight>(random.integer(0, 2))) {
    for (const fs::path& file : family.files) result_.fonts.emplace_back(file, size_, style.squeeze);
  }

  Typeset run() && {
    wrap_cells();
    set_grid();
    // The page's text may be wider than the table.
    const double width = result_.xs.back();
    const double beyond = random_.chance(0.3) ? random_.uniform(0, 6 * size_) : 0;
    const auto gap = [&] { return size_ * random_.uniform(0.3, 1.6); };
    const Paragraph caption =
        wrap(content_.caption, static_cast<Weight>(random_.integer(0, 1)), width + (2 * beyond), 0);
    const cv::Rect2d above(-beyond, -height(caption) - gap(), width + (2 * beyond), 0);
    place(caption, above, random_.chance(0.3) ? Align::kCentre : Align::kLeft, -1);
    for (int i = 0; i < std::ssize(content_.cells); ++i) place_cell(i);
    const Weight note_weight = random_.chance(0.15) ? Weight::kItalic : Weight::kRegular;
    place(wrap(content_.footnote, note_weight, above.width, 0), {above.x, result_.ys.back() + gap(), above.width, 0},
          Align::kLeft, -1);
    return std::move(result_);
  }

 private:
  Font& font(Weight weight) { return result_.fonts[static_cast<int>(weight)]; }

  [[nodiscard]] double height(const Paragraph& text) const { return leading_ * static_cast<double>(text.lines.size()); }

  [[nodiscard]] Weight weight_of(const Cell& cell) const {
    if (cell.role == Role::kSection) return section_weight_;
    const bool bold = cell.role == Role::kBody ? style_.bold_stub && cell.column == 0 : style_.bold_header;
    return bold ? Weight::kBold : Weight::kRegular;
  }

  // Lines that continue a paragraph are indented by `hang`, or else to pass its bullet.
  Paragraph wrap(const std::string& text, Weight weight, double limit, double hang) {
    const size_t tab = text.find('\t');
    Paragraph result{.weight = weight, .sign = tab == std::string::npos ? "" : text.substr(0, tab)};
    const double space = font(weight).width(" ");
    std::istringstream paragraphs(text.substr(tab + 1));
    for (std::string paragraph; std::getline(paragraphs, paragraph);) {
      const double indent = paragraph.starts_with("• ") ? font(weight).width("• ") : hang;
      result.lines.push_back({.width = -space});
      std::istringstream words(paragraph);
      for (std::string word; words >> word;) {
        const double width = font(weight).width(word);
        if (!result.lines.back().words.empty() && result.lines.back().width + space + width > limit) {
          result.lines.push_back({.width = indent - space, .indent = indent});
        }
        Line& line = result.lines.back();
        line.words.push_back(word);
        result.width = std::max(result.width, line.width += space + width);
      }
    }
    if (!result.sign.empty()) result.width += font(weight).width(result.sign) + space;
    return result;
  }

  void wrap_cells() {
    const double share = size_ * std::max(style_.page_width / content_.columns, 4.0);
    const double stub = random_.uniform(1, 2.6);
    const double heading = random_.uniform(0.55, 1.2);
    for (const Cell& cell : content_.cells) {
      double limit = share * cell.columns * (cell.column == 0 && style_.kind != Kind::kProse ? stub : 1);
      limit = cell.role == Role::kHeader ? limit * heading : std::max(limit, 9 * size_);  // figures are not broken
      if (cell.turned) limit = 9 * size_;
      if (style_.kind == Kind::kPlain && stub > 1.3) limit = HUGE_VAL;
      const bool hangs = style_.hanging && cell.column == 0 && cell.align == Align::kLeft && cell.role != Role::kHeader;
      paragraphs_.push_back(wrap(cell.text, weight_of(cell), limit, hangs ? kIndent * size_ : 0));
    }
  }

  [[nodiscard]] cv::Size2d size_of(size_t index) const {
    const Paragraph& text = paragraphs_[index];
    return content_.cells[index].turned ? cv::Size2d(height(text), text.width) : cv::Size2d(text.width, height(text));
  }

  void widen(std::vector<double>& widths) {
    const double page = style_.page_width * size_;
    const double spare = std::max(page - std::accumulate(widths.begin(), widths.end(), 0.0), 0.0) / content_.columns;
    if (style_.widths == Widths::kSpread) {
      if (style_.leaders || style_.kind == Kind::kAccounts)
        widths[0] += spare * content_.columns * random_.uniform(0.3, 1);
      make_room(widths, 0, content_.columns, page);
    } else if (style_.widths == Widths::kUneven) {
      for (double& width : widths) width += (spare + (size_ / 2)) * random_.uniform(0, 2);
    } else if (style_.widths == Widths::kEqual) {
      const int first = content_.columns > 1 && random_.chance(0.6) ? 1 : 0;
      const double widest = *std::max_element(widths.begin() + first, widths.end());
      const double equal = std::min(widest, 1.5 * page / content_.columns) + (spare * random_.uniform(0, 1));
      for (int i = first; i < content_.columns; ++i) widths[i] = std::max(widths[i], equal);
    }
  }

  void set_grid() {
    std::vector<double> widths(content_.columns);
    std::vector<double> heights(content_.rows);
    for (const bool spanning : {false, true}) {  // spanning cells take only what is still lacking
      for (size_t i = 0; i < content_.cells.size(); ++i) {
        const Cell& cell = content_.cells[i];
        if ((cell.columns > 1) == spanning) {
          make_room(widths, cell.column, cell.columns,
                    size_of(i).width + (cell.indent * kIndent * size_) + (2 * x_padding_));
        }
        if ((cell.rows > 1) == spanning) make_room(heights, cell.row, cell.rows, size_of(i).height + y_room(cell));
      }
    }
    widen(widths);
    gaps_.assign(content_.rows, 0);
    const int block = style_.kind == Kind::kStatistics && random_.chance(0.4) ? 5 : content_.rows;
    for (const Cell& cell : content_.cells) {
      const int place = cell.row - content_.header_rows;
      const bool begins =
          cell.role == Role::kSection || cell.role == Role::kTotal || cell.rows > 1 || place % block == 0;
      if (place > 0 && begins) gaps_[cell.row] = style_.section_gap * size_;
    }
    // In a word processor, some rows end up taller than their text.
    const bool ragged = style_.is_grid() && random_.chance(0.2);
    for (int row = 0; row < content_.rows; ++row) {
      heights[row] = std::ceil(heights[row] + gaps_[row] + (ragged && random_.chance(0.3) ? leading_ : 0));
    }
    result_.xs = boundaries(widths);
    result_.ys = boundaries(heights);
  }

  [[nodiscard]] double y_room(const Cell& cell) const {
    return std::round(size_ * (style_.y_padding + (cell.role == Role::kHeader ? style_.header_padding : 0)));
  }

  [[nodiscard]] Align level_of(const Cell& cell) const {
    if (cell.role == Role::kHeader) return style_.header_level;
    return cell.rows > 1 && style_.body_level == Align::kRight ? Align::kLeft : style_.body_level;
  }

  void place_cell(int index) {
    const Cell& cell = content_.cells[index];
    const Paragraph& text = paragraphs_[index];
    const double left = result_.xs[cell.column] + x_padding_ + (cell.indent * kIndent * size_);
    const double width = result_.xs[cell.column_end()] - x_padding_ - left;
    const double from = result_.ys[cell.row] + gaps_[cell.row] + (y_room(cell) / 2);
    const double spare = result_.ys[cell.row_end()] - (y_room(cell) / 2) - from - size_of(index).height;
    const double top = from + (spare * share_before(cell.turned ? Align::kRight : level_of(cell)));
    if (cell.turned) {
      result_.text.push_back(place_turned(text, {left + ((width - height(text)) / 2), top + text.width}, index));
      return;
    }
    cv::Rect2d all;
    if (!text.sign.empty()) all = place({text.weight, {{{text.sign}}}}, {left, top, width, 0}, Align::kLeft, index);
    result_.text.push_back(all |
                           place(text, {left, top, width, 0}, text.sign.empty() ? cell.align : Align::kRight, index));
  }

  // Upwards from `corner`, its bottom left.
  cv::Rect2d place_turned(const Paragraph& text, cv::Point2d corner, int cell) {
    const size_t first = result_.words.size();
    place(text, {}, Align::kLeft, cell);
    cv::Rect2d all;
    for (size_t i = first; i < result_.words.size(); ++i) {
      Word& word = result_.words[i];
      word.box = {corner.x + word.box.y, corner.y - word.box.br().x, word.box.height, word.box.width};
      word.baseline += corner.x;
      all |= word.box;
    }
    return all;
  }

  // From the top of `area` down. Returns the box round the words.
  cv::Rect2d place(const Paragraph& text, const cv::Rect2d& area, Align align, int cell) {
    cv::Rect2d all;
    double baseline = std::round(area.y + ((leading_ + ((kAscent - kDescent) * size_)) / 2));
    for (const Line& line : text.lines) {
      double x = area.x + line.indent + ((area.width - line.width) * share_before(align));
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
  const Style& style_;
  Random& random_;
  double size_, leading_, x_padding_;
  Weight section_weight_;
  std::vector<Paragraph> paragraphs_;  // one a cell
  std::vector<double> gaps_;           // the blank at the top of each row
  Typeset result_;
};

}  // namespace

Typeset typeset(const Content& content, const Style& style, const Family& family, Random& random) {
  return Typesetter(content, style, family, random).run();
}

}  // namespace detr::synth
