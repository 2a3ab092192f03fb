#include "tables/pointing/parts_of_pages.h"

#include "tables/pointing/stencil.h"

namespace detr {

cv::Mat Cutout::picture(double long_side) const {
  return part_of(whole_.picture(long_side * whole_.sheets() / sheets()));
}

cv::Mat Cutout::part_of(const cv::Mat& all) const {
  if (all.empty()) return all;
  const auto pixels = [&](Axis axis, int count, double side) {
    const int first = std::clamp(cvRound(along(axis, area_).from * count / side), 0, count - 1);
    return cv::Range(first, std::clamp(cvRound(along(axis, area_).to * count / side), first + 1, count));
  };
  return all(pixels(kDown, all.rows, whole_.size().height), pixels(kAcross, all.cols, whole_.size().width)).clone();
}

Besides Cutout::besides_words(const Box& /*area*/) const {
  Besides found = whole_.besides_words(area_);
  found.marks = taken_in(std::move(found.marks));
  return found;
}

std::vector<Word> Cutout::taken_in(std::vector<Word> words) const {
  std::erase_if(words, [&](const Word& word) { return !holds_centre(area_, word.box); });
  for (Word& word : words) word.box = {word.box.x - area_.x, word.box.y - area_.y, word.box.w, word.box.h};
  return words;
}

}  // namespace detr
