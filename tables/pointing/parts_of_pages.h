// What a reader is shown when a user points at a table.
#pragma once

#include "tables/page/pages.h"

namespace detr {

// An image, and the words that were given with it.
class ImageAsPage final : public Page {
 public:
  ImageAsPage(cv::Mat image, std::vector<Word> words) : image_(std::move(image)), words_(std::move(words)) {}

  [[nodiscard]] cv::Size2d size() const override { return image_.size(); }
  [[nodiscard]] std::vector<Word> words() const override { return words_; }
  [[nodiscard]] cv::Mat picture(double /*long_side*/) const override { return image_; }

 private:
  cv::Mat image_;
  std::vector<Word> words_;
};

// An area of a page as a page of its own. It has the words whose centres it holds, and is drawn as large as it would be
// on the whole page, which must outlive it.
class Cutout final : public Page {
 public:
  Cutout(const Page& whole, const Box& area) : whole_(whole), area_(area) {}

  [[nodiscard]] cv::Size2d size() const override { return {area_.w, area_.h}; }
  [[nodiscard]] std::vector<Word> words() const override { return taken_in(whole_.words()); }
  [[nodiscard]] cv::Mat picture(double long_side) const override;
  [[nodiscard]] cv::Mat without_text() const override { return part_of(whole_.without_text()); }
  [[nodiscard]] bool is_upside_down() const override { return whole_.is_upside_down(); }
  [[nodiscard]] Besides besides_words(const Box& area) const override;

  [[nodiscard]] Box on_whole(const Box& box) const { return {box.x + area_.x, box.y + area_.y, box.w, box.h}; }

 private:
  [[nodiscard]] cv::Mat part_of(const cv::Mat& all) const;
  [[nodiscard]] std::vector<Word> taken_in(std::vector<Word> words) const;

  const Page& whole_;
  Box area_;
};

}  // namespace detr
