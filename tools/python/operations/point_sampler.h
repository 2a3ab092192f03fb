// Samples many masks at the same points, as grid_sample does: bilinearly, with zeros outside.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace detr::python {

class PointSampler {
 public:
  // `points` are [count, 2]: x and y as shares of a mask. Those in order of y are read fastest.
  PointSampler(const float* points, int64_t count, int64_t height, int64_t width)
      : right_(width > 1 ? 1 : 0), below_(height > 1 ? width : 0) {
    squares_.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
      const Between x = between(points[2 * i], width);
      const Between y = between(points[(2 * i) + 1], height);
      squares_.push_back(
          {(y.first * width) + x.first, {y.near * x.near, y.near * x.far, y.far * x.near, y.far * x.far}});
    }
  }

  void sample(const float* mask, float* values) const {
    for (const auto& [first, shares] : squares_) {
      const float* corner = mask + first;
      *values++ = ((shares[0] * corner[0]) + (shares[2] * corner[below_])) +
                  ((shares[1] * corner[right_]) + (shares[3] * corner[below_ + right_]));
    }
  }

 private:
  // Two cells that are both inside, so that sampling has no branch, and the share of each.
  struct Between {
    int64_t first;
    float near, far;
  };

  struct Square {
    int64_t first;
    std::array<float, 4> shares;
  };

  static Between between(float share, int64_t cells) {
    const float place = (share * static_cast<float>(cells)) - 0.5F;
    const float first = std::fmax(std::fmin(std::floor(place), static_cast<float>(cells - 2)), 0.0F);
    const auto share_of = [&](float cell) { return std::max(1 - std::abs(place - cell), 0.0F); };
    return {static_cast<int64_t>(first), share_of(first), cells > 1 ? share_of(first + 1) : 0};
  }

  int64_t right_, below_;
  std::vector<Square> squares_;
};

}  // namespace detr::python
