// Boxes seen along one axis, so that rows and columns share their code.
#pragma once

#include <algorithm>
#include <cmath>

#include "data/dataset.h"

namespace detr {

// Columns follow each other across, and rows down.
enum Axis : uint8_t { kAcross, kDown };

inline Axis other(Axis axis) { return axis == kAcross ? kDown : kAcross; }

struct Interval {
  double from, to;

  // What any hull replaces.
  static Interval none() { return {HUGE_VAL, -HUGE_VAL}; }

  [[nodiscard]] double length() const { return to - from; }
  [[nodiscard]] double centre() const { return (from + to) / 2; }
  [[nodiscard]] double overlap(Interval other) const {
    return std::max(std::min(to, other.to) - std::max(from, other.from), 0.0);
  }
  [[nodiscard]] Interval hull(Interval other) const { return {std::min(from, other.from), std::max(to, other.to)}; }

  // How much of this lies within `other`, from 0 to 1.
  [[nodiscard]] double share_in(Interval other) const {
    if (length() > 0) return overlap(other) / length();
    return from >= other.from && from <= other.to ? 1 : 0;
  }
};

inline Interval along(Axis axis, const Box& box) {
  return axis == kAcross ? Interval{box.x, box.x + box.w} : Interval{box.y, box.y + box.h};
}

inline Box box_of(Interval across, Interval down) { return {across.from, down.from, across.length(), down.length()}; }
inline Box hull_of(const Box& a, const Box& b) {
  return box_of(along(kAcross, a).hull(along(kAcross, b)), along(kDown, a).hull(along(kDown, b)));
}
inline double area_of(const Box& box) { return box.w * box.h; }

inline double share_in(const Box& part, const Box& whole) {
  return along(kAcross, part).share_in(along(kAcross, whole)) * along(kDown, part).share_in(along(kDown, whole));
}

}  // namespace detr
