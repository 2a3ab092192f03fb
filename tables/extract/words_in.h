// What the two halves of TableReader share.
#pragma once

#include <opencv2/core/types.hpp>

#include "tables/geometry.h"

namespace detr {

inline cv::Rect widened(const Box& box, double margin) {
  return cv::Rect2d(box.x - margin, box.y - margin, box.w + (2 * margin), box.h + (2 * margin));
}

template <typename Map>
std::vector<Word> with_boxes(std::vector<Word> words, const Map& map) {
  for (Word& word : words) word.box = map(word.box);
  return words;
}

inline std::vector<Word> words_in(const Box& area, const std::vector<Word>& words, double least_share) {
  std::vector<Word> inside;
  std::ranges::copy_if(words, std::back_inserter(inside),
                       [&](const Word& word) { return share_in(word.box, area) > least_share; });
  return inside;
}

}  // namespace detr
