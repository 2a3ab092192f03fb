// From the letters that a PDF draws to words.
#pragma once

#include <opencv2/core/types.hpp>
#include <span>

#include "data/types.h"

namespace detr {

struct Letter {
  char32_t code;
  cv::Rect2d box, ink;                  // the first reaches from the font's ascender to its descender
  cv::Point2d origin, direction{1, 0};  // where its baseline begins, and the way that it runs
  double size = 0;                      // its font's; 0 if that is not known
  int object = -1;                      // what draws it; none for a space that only stands for a gap
  bool unmapped = false;                // its font does not say which letter it is
  std::optional<double> confidence;     // as a Word's, where the picture may say otherwise

  [[nodiscard]] bool is_blank() const;

  // How far a point lies along the baseline, and above it.
  [[nodiscard]] double ahead(cv::Point2d point) const { return (point - origin).dot(direction); }
  [[nodiscard]] double above(cv::Point2d point) const { return (point - origin).cross(direction); }
};

// A leader's dots join the word before them, whose box leaves them out. So they stay in that word's cell.
std::vector<Word> words_of_letters(std::span<const Letter> stored);

// False if there are hardly any, or their font does not say which letters they are.
bool are_readable(std::span<const Word> words);

}  // namespace detr
