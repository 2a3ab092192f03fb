// A predicted box and its target, as (cx, cy, w, h): their distances, and the gradient of those.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace detr::quality_kernel {

class BoxPair {
 public:
  BoxPair(const float* box, const float* wanted)
      : box_(box),
        wanted_(wanted),
        axes_{Axis(box, wanted), Axis(box + 1, wanted + 1)},
        overlap_(std::max(axes_[0].overlap, 0.0F) * std::max(axes_[1].overlap, 0.0F)),
        either_((axes_[0].side * axes_[1].side) + (axes_[0].wanted_side * axes_[1].wanted_side) - overlap_),
        hull_(axes_[0].hull * axes_[1].hull) {}

  [[nodiscard]] float iou() const { return overlap_ / std::max(either_, kSmallest); }
  [[nodiscard]] float giou() const { return iou() - ((hull_ - either_) / std::max(hull_, kSmallest)); }

  [[nodiscard]] float l1() const {
    float sum = 0;
    for (int i = 0; i < 4; ++i) sum += std::abs(box_[i] - wanted_[i]);
    return sum;
  }

  // Of l1_factor * l1() + giou_factor * giou().
  void write_gradient(float l1_factor, float giou_factor, float* gradient) const {
    const float per_either = 1 / std::max(either_, kSmallest);
    const float per_hull = 1 / std::max(hull_, kSmallest);
    const float by_either = per_hull - (either_ >= kSmallest ? iou() * per_either : 0);
    const float by_hull = hull_ >= kSmallest ? -either_ * per_hull * per_hull : -per_hull;
    for (int i = 0; i < 2; ++i) {
      const Axis& own = axes_[i];
      const Axis& other = axes_[1 - i];
      const float inner = own.overlap >= 0 ? (per_either - by_either) * std::max(other.overlap, 0.0F) : 0;
      const auto by_moving_out = [&](float is_inner) {
        return (by_either * other.side) + (is_inner * inner) + ((1 - is_inner) * by_hull * other.hull);
      };
      const float low = by_moving_out(own.low_is_inner);
      const float high = by_moving_out(own.high_is_inner);
      gradient[i] = giou_factor * (high - low);
      gradient[i + 2] = giou_factor * (high + low) / 2;
    }
    for (int i = 0; i < 4; ++i) gradient[i] += l1_factor * ((2 * is_above(box_[i], wanted_[i])) - 1);
  }

 private:
  static constexpr float kSmallest = 1e-12F;  // an area, as in the matcher

  // A half at a tie, which is how libtorch shares a gradient out.
  static float is_above(float a, float b) { return (static_cast<float>(a > b) + static_cast<float>(a >= b)) / 2; }

  struct Axis {
    Axis(const float* box, const float* wanted) {
      const float low = box[0] - (box[2] / 2);
      const float high = box[0] + (box[2] / 2);
      const float wanted_low = wanted[0] - (wanted[2] / 2);
      const float wanted_high = wanted[0] + (wanted[2] / 2);
      side = high - low;
      wanted_side = wanted_high - wanted_low;
      overlap = std::min(high, wanted_high) - std::max(low, wanted_low);
      hull = std::max(high, wanted_high) - std::min(low, wanted_low);
      low_is_inner = is_above(low, wanted_low);
      high_is_inner = is_above(wanted_high, high);
    }

    float side, wanted_side, overlap, hull, low_is_inner, high_is_inner;
  };

  const float *box_, *wanted_;
  std::array<Axis, 2> axes_;
  float overlap_, either_, hull_;
};

}  // namespace detr::quality_kernel
