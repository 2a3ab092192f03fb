// A part of an image, made ready for the table model: turned upright, dark on white, straight, and padded.
#pragma once

#include <opencv2/core/mat.hpp>

#include "data/words/scripts.h"

namespace detr {

class Frame {
 public:
  Frame(const cv::Mat& image, cv::Rect area, Turn turn);

  // Adds white where the table has less than half of `margin` round it. Returns whether it did.
  bool pad(const Box& table, int margin);

  [[nodiscard]] cv::Rect area() const { return area_; }
  [[nodiscard]] const cv::Mat& pixels() const { return pixels_; }

  // Between the image's pixels and the frame's. Only a box's centre is straightened, so that it comes back as it was.
  [[nodiscard]] Box inward(const Box& box) const;
  [[nodiscard]] Box outward(const Box& box) const;

 private:
  cv::Rect area_;
  Turn turn_;
  cv::Mat pixels_;
  cv::Matx33d straightening_, bending_;
  cv::Point corner_;
};

inline Box box_of(const cv::Rect2d& area) { return {area.x, area.y, area.width, area.height}; }

// The same image, turned so that such text is upright.
cv::Mat turned_upright(const cv::Mat& image, Turn turn);

// The opposite of `upright`, for a page of this size before it was turned.
Box turned_back(const Box& box, Turn turn, cv::Size page);

}  // namespace detr
