#include "data/annotations/box_forms.h"

#include "base/messages.h"

namespace detr {
namespace {

constexpr int64_t kFewestMisfits = 4, kMisfitsPercent = 15, kStraysPercent = 2;

}  // namespace

void BoxForms::count(const std::array<double, 4>& numbers, const Sample& sample) {
  if (sample.width == 0 || sample.height == 0) return;
  // Labellers do overshoot an edge a little.
  const auto fits = [](double from, double size, int side) {
    const double slack = 2 + (0.02 * side);
    return size > 0 && from >= -slack && from + size <= side + slack;
  };
  const auto [a, b, c, d] = numbers;
  const std::array<Box, 3> readings = {{{a, b, c - a, d - b}, {a, b, c, d}, {a - (c / 2), b - (d / 2), c, d}}};
  if (c == 0 || d == 0) return;  // it is empty in every form
  ++boxes_;
  for (size_t form = 0; form < readings.size(); ++form) {
    const auto [x, y, w, h] = readings.at(form);
    if (!fits(x, w, sample.width) || !fits(y, h, sample.height)) ++misfits_.at(form);
  }
}

void BoxForms::add(const BoxForms& other) {
  boxes_ += other.boxes_;
  for (size_t form = 0; form < misfits_.size(); ++form) misfits_.at(form) += other.misfits_.at(form);
}

void BoxForms::require(BoxForm due, const std::string& owner) const {
  constexpr std::array<std::string_view, 3> kNames = {"two corners (x0, y0, x1, y1)",
                                                      "a corner, a width and a height (x, y, width, height)",
                                                      "a centre, a width and a height (cx, cy, width, height)"};
  const int64_t misfits = misfits_.at(static_cast<size_t>(due));
  if (misfits < kFewestMisfits || 100 * misfits < kMisfitsPercent * boxes_) return;
  for (size_t form = 0; form < kNames.size(); ++form) {
    if (100 * misfits_.at(form) > kStraysPercent * boxes_) continue;
    throw InputError(
        "{}: the boxes look like {}, where this format has {}.\nOf {} boxes, {} fit their images if they are read so, "
        "and only {} as they should be written. Convert them.",
        owner, kNames.at(form), kNames.at(static_cast<size_t>(due)), boxes_, boxes_ - misfits_.at(form),
        boxes_ - misfits);
  }
}

}  // namespace detr
