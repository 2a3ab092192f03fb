#include "data/images/mask_pictures.h"

#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/mask_spans.h"

namespace detr {
namespace {

// Along the pixels' edges. OpenCV's run through their middles, which at twice the size round to the edges.
std::vector<Polygon> traced_outlines(const Mask& mask) {
  const Box bounds = mask_bounds(mask);
  if (bounds.w == 0) return {};
  cv::Mat doubled;
  cv::resize(part_of_mask(mask, cv::Rect2d(bounds.x, bounds.y, bounds.w, bounds.h)), doubled, {}, 2, 2,
             cv::INTER_NEAREST);
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(doubled, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);
  std::vector<Polygon> outlines;
  for (const std::vector<cv::Point>& contour : contours) {
    std::vector<cv::Point> corners;
    corners.reserve(contour.size());
    for (const cv::Point point : contour) corners.emplace_back((point.x + 1) / 2, (point.y + 1) / 2);
    corners.erase(std::ranges::unique(corners).begin(), corners.end());
    Polygon& outline = outlines.emplace_back();
    for (const cv::Point corner : corners) outline.push_back({bounds.x + corner.x, bounds.y + corner.y});
  }
  return outlines;
}

size_t nearest_corner(const Polygon& polygon, Point to) {
  const auto distance = [&](Point corner) { return std::hypot(corner.x - to.x, corner.y - to.y); };
  return std::ranges::min_element(polygon, {}, distance) - polygon.begin();
}

// Goes from piece to piece by short lines, since other programs paint them, and comes back by the same ones.
Polygon joined_outlines(std::vector<Polygon> pieces) {
  Polygon out;
  Polygon back;  // backwards
  for (size_t i = 0; i < pieces.size(); ++i) {
    Polygon& piece = pieces[i];
    size_t exit = 0;
    if (i + 1 < pieces.size()) {
      Polygon& next = pieces[i + 1];
      exit = nearest_corner(piece, next[nearest_corner(next, piece[0])]);
      std::ranges::rotate(next, next.begin() + static_cast<ptrdiff_t>(nearest_corner(next, piece[exit])));
    }
    if (pieces.size() > 1) piece.push_back(piece[0]);
    const auto parting = piece.begin() + static_cast<ptrdiff_t>(exit);
    out.insert(out.end(), piece.begin(), parting + 1);
    back.insert(back.end(), piece.rbegin(), std::make_reverse_iterator(i + 1 < pieces.size() ? parting : parting + 1));
  }
  out.insert(out.end(), back.rbegin(), back.rend());
  return out;
}

}  // namespace

cv::Mat part_of_mask(const Mask& mask, cv::Rect area) {
  cv::Mat1b pixels = cv::Mat1b::zeros(area.size());
  for (const auto [x, top, bottom] : strips_of(mask)) {
    const cv::Rect shown = (cv::Rect(x, top, 1, bottom - top) & area) - area.tl();
    for (int y = shown.y; y < shown.br().y; ++y) pixels(y, shown.x) = 255;
  }
  return pixels;
}

Mask mask_of_part(const cv::Mat& part, cv::Point corner, cv::Size size) {
  require_mask_size(size.width, size.height);
  const cv::Rect shown = (cv::boundingRect(part) + corner) & cv::Rect({}, size);
  PixelSpans spans;
  for (int x = shown.x; x < shown.br().x; ++x) {
    for (int y = shown.y; y < shown.br().y; ++y) {
      if (part.at<uint8_t>(y - corner.y, x - corner.x) != 0) add_strip(spans, size.height, {x, y, y + 1});
    }
  }
  return mask_of_spans(size.width, size.height, spans);
}

cv::Mat pixels_of(const Mask& mask) {
  require_mask_size(mask.width, mask.height);
  return part_of_mask(mask, {0, 0, mask.width, mask.height});
}

Mask mask_of_pixels(const cv::Mat& pixels) {
  if (pixels.type() != CV_8UC1) throw InputError("mask_of_pixels: expected one channel of bytes.");
  return mask_of_part(pixels, {}, pixels.size());
}

Polygon outline_of(const Mask& mask) {
  if (mask.polygons.size() == 1) return mask.polygons[0];
  // Where two pieces overlap, one polygon of both would have a hole.
  double apart = 0;
  for (const Polygon& piece : mask.polygons) apart += mask_area({mask.width, mask.height, {piece}});
  return joined_outlines(apart > 0 && apart == mask_area(mask) ? mask.polygons : traced_outlines(mask));
}

}  // namespace detr
