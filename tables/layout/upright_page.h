// A page's words and pictures, turned so that most of its text is upright.
#pragma once

#include "data/words/scripts.h"
#include "tables/layout/phrases.h"
#include "tables/page/pages.h"

namespace detr {

class UprightPage {
 public:
  explicit UprightPage(const Page& page);

  // Of a BGR picture that has the words in it.
  UprightPage(const cv::Mat& picture, const std::vector<Word>& words);

  // Between the units of the page as it was given, and the pixels of these pictures.
  [[nodiscard]] Box inward(const Box& box) const;
  [[nodiscard]] Box outward(const Box& box) const;

  [[nodiscard]] Turn turn() const { return turn_; }
  [[nodiscard]] const cv::Mat& picture() const { return picture_; }
  [[nodiscard]] const std::vector<Word>& words() const { return words_; }
  [[nodiscard]] std::vector<PagePhrase> phrases() const { return phrases_of(words_, picture_, bare_); }
  [[nodiscard]] std::vector<Box> rules() const;  // as find_rules gives them

 private:
  UprightPage(const cv::Mat& picture, const cv::Mat& bare, cv::Size2d size, std::vector<Word> words, bool upside_down);

  Turn turn_;
  cv::Size pixels_;  // before it was turned
  cv::Size2d scale_;
  cv::Mat picture_, bare_;
  std::vector<Word> words_;
};

}  // namespace detr
