// The shapes that labelling tools draw, and the upright box round each.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/types.h"

namespace detr {

// Of no points, an empty box.
inline Box bounds_of(const std::vector<Point>& points) {
  if (points.empty()) return {};
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(points, {}, &Point::y);
  return {left.x, top.y, right.x - left.x, bottom.y - top.y};
}

// Rounded, so that a quarter turn is exact.
inline Point unit_vector(double degrees) {
  const auto rounded = [](double value) { return std::round(value * 1e12) / 1e12; };
  const double angle = degrees * std::numbers::pi / 180;
  return {rounded(std::cos(angle)), rounded(std::sin(angle))};
}

// Clockwise, about `pivot`.
inline Box bounds_when_turned(const Box& box, double degrees, Point pivot) {
  if (degrees == 0 || box.w <= 0 || box.h <= 0) return box;
  const auto [cosine, sine] = unit_vector(degrees);
  std::vector<Point> corners;
  for (const double x : {box.x - pivot.x, box.x + box.w - pivot.x}) {
    for (const double y : {box.y - pivot.y, box.y + box.h - pivot.y}) {
      corners.push_back({pivot.x + (x * cosine) - (y * sine), pivot.y + (x * sine) + (y * cosine)});
    }
  }
  return bounds_of(corners);
}

// About its centre.
inline Box bounds_when_turned(const Box& box, double degrees) {
  return bounds_when_turned(box, degrees, {box.x + (box.w / 2), box.y + (box.h / 2)});
}

inline Box bounds_of_ellipse(Point centre, Point radii, double degrees) {
  const auto [cosine, sine] = unit_vector(degrees);
  const Point reach{std::hypot(radii.x * cosine, radii.y * sine), std::hypot(radii.x * sine, radii.y * cosine)};
  return {centre.x - reach.x, centre.y - reach.y, 2 * reach.x, 2 * reach.y};
}

inline Polygon outline_of_box(const Box& box) {
  return {{box.x, box.y}, {box.x + box.w, box.y}, {box.x + box.w, box.y + box.h}, {box.x, box.y + box.h}};
}

inline Polygon outline_of_ellipse(Point centre, Point radii, double degrees) {
  constexpr int kCorners = 72;
  const auto [cosine, sine] = unit_vector(degrees);
  Polygon outline;
  for (int i = 0; i < kCorners; ++i) {
    const Point unit = unit_vector(360.0 * i / kCorners);
    const Point own{radii.x * unit.x, radii.y * unit.y};
    outline.push_back({centre.x + (own.x * cosine) - (own.y * sine), centre.y + (own.x * sine) + (own.y * cosine)});
  }
  return outline;
}

}  // namespace detr
