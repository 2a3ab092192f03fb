#include "tables/crop/frame.h"

#include <opencv2/core.hpp>

#include "data/images/paper.h"
#include "data/images/skew.h"

namespace detr {
namespace {

Box moved(const Box& box, const cv::Matx33d& map) {
  const cv::Vec3d to = map * cv::Vec3d(box.x + (box.w / 2), box.y + (box.h / 2), 1);
  return {box.x + ((to[0] / to[2]) - box.x - (box.w / 2)), box.y + ((to[1] / to[2]) - box.y - (box.h / 2)), box.w,
          box.h};
}

}  // namespace

cv::Mat turned_upright(const cv::Mat& image, Turn turn) {
  if (turn == Turn::kUpright) return image;
  cv::Mat turned;
  const cv::RotateFlags quarter = turn == Turn::kReadsUp ? cv::ROTATE_90_CLOCKWISE : cv::ROTATE_90_COUNTERCLOCKWISE;
  cv::rotate(image, turned, is_sideways(turn) ? quarter : cv::ROTATE_180);
  return turned;
}

Box turned_back(const Box& box, Turn turn, cv::Size page) {
  if (!is_sideways(turn)) return upright(box, turn, box_of(cv::Rect({}, page)));
  return upright(box, turn == Turn::kReadsUp ? Turn::kReadsDown : Turn::kReadsUp,
                 box_of(cv::Rect(0, 0, page.height, page.width)));
}

Frame::Frame(const cv::Mat& image, cv::Rect area, Turn turn)
    : area_(area), turn_(turn), pixels_(turned_upright(image(area).clone(), turn)) {
  const bool photographed = whiten_paper(pixels_);
  straightening_ = straighten(pixels_, photographed);
  bending_ = straightening_.inv();
}

// A side that has half is left as it is: padded, the page's text there would look like a part of the table.
bool Frame::pad(const Box& table, int margin) {
  const auto lacking = [&](double present) {
    return 2 * present >= margin ? 0 : margin - std::max(cvRound(present), 0);
  };
  const cv::Point before(lacking(table.x), lacking(table.y));
  const cv::Point after(lacking(pixels_.cols - table.x - table.w), lacking(pixels_.rows - table.y - table.h));
  if (before + after == cv::Point()) return false;
  cv::copyMakeBorder(pixels_.clone(), pixels_, before.y, after.y, before.x, after.x, cv::BORDER_CONSTANT,
                     cv::Scalar::all(255));
  corner_ += before;
  return true;
}

Box Frame::inward(const Box& box) const {
  const Box level = moved(upright(box, turn_, box_of(area_)), straightening_);
  return {level.x + corner_.x, level.y + corner_.y, level.w, level.h};
}

Box Frame::outward(const Box& box) const {
  const Box cropped =
      turned_back(moved({box.x - corner_.x, box.y - corner_.y, box.w, box.h}, bending_), turn_, area_.size());
  return {cropped.x + area_.x, cropped.y + area_.y, cropped.w, cropped.h};
}

}  // namespace detr
