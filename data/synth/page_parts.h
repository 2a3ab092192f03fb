// The parts of a page that are no tables, though some look like one.
#pragma once

#include "data/synth/pictures.h"

namespace detr::synth {

// Draws text on a picture, and lists its words.
class Pen {
 public:
  Pen(Picture& picture, const Family& family, double size);

  [[nodiscard]] double size() const { return size_; }
  [[nodiscard]] cv::Mat& pixels() const { return picture_.pixels; }
  double width(std::string_view text, Weight weight = Weight::kRegular);

  // `corner` is the top left. Words that would pass `right` are left out. Returns where the text ends.
  double write(std::string_view text, cv::Point2d corner, double right, Weight weight = Weight::kRegular);

 private:
  Picture& picture_;
  double size_;
  std::vector<Font> fonts_;
};

// Each fills `area` from the top, and returns where it ends.
int draw_prose(Pen& pen, cv::Rect area, double leading, Random& random);

// A list, a table of contents, a form, code, formulas, a chart, a diagram or a photograph.
int draw_other_part(Pen& pen, cv::Rect area, double leading, Random& random);

}  // namespace detr::synth
