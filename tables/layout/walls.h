// The rules of a picture that has no text, and the edges of its fills.
#pragma once

#include "tables/layout/phrases.h"

namespace detr {

class Walls {
 public:
  // `faintest` is the least step, in levels of any colour, that makes an edge.
  Walls(const cv::Mat& bare, int faintest);

  // The nearest that cuts `axis`, before or after the box's centre. `size` is the height of the box's text.
  [[nodiscard]] Wall beside(const Box& box, double size, Axis axis, bool after) const;

  // Whether one parts two boxes of a line.
  [[nodiscard]] bool part(const Box& left, const Box& right) const;

 private:
  [[nodiscard]] int edge_pixels(Axis axis, int place, int from, int to) const;
  [[nodiscard]] bool is_edge(Axis axis, int place, int at) const;
  [[nodiscard]] int end_of_run(Axis axis, int place, int start, int step) const;
  [[nodiscard]] int difference(Axis axis, int one, int another, int at) const;

  cv::Mat bare_;
  std::array<int, 2> sides_;
  std::array<cv::Mat1i, 2> sums_;  // integrals of where a pixel differs from the next along that axis
};

}  // namespace detr
