#pragma once

#include <algorithm>
#include <opencv2/core/fast_math.hpp>

#include "tables/page/letters.h"

namespace detr {

// Finds the letters whose ink may reach into an area.
class LetterIndex {
 public:
  explicit LetterIndex(std::span<const Letter> letters) : squares_(static_cast<size_t>(kSquares) * kSquares) {
    for (int i = 0; i < std::ssize(letters); ++i) {
      if (!letters[i].is_blank()) each_square(letters[i].ink, [&](size_t square) { squares_[square].push_back(i); });
    }
  }

  // One may be visited several times. Of a heap of letters in one place, only the first are.
  template <typename Visit>
  void each_near(const cv::Rect2d& area, const Visit& visit) const {
    each_square(area, [&](size_t square) {
      for (const int i : std::span(squares_[square]).first(std::min(squares_[square].size(), kMostInASquare))) visit(i);
    });
  }

 private:
  static constexpr int kSquares = 128;  // each way; those of a larger page wrap round
  static constexpr double kSide = 10;
  static constexpr size_t kMostInASquare = 200;

  template <typename Visit>
  static void each_square(const cv::Rect2d& area, const Visit& visit) {
    const auto line = [](double place) { return cvFloor(std::clamp(place / kSide, 0.0, 1e6)); };
    for (int y = line(area.y); y <= std::min(line(area.br().y), line(area.y) + kSquares - 1); ++y) {
      for (int x = line(area.x); x <= std::min(line(area.br().x), line(area.x) + kSquares - 1); ++x) {
        visit((y % kSquares * kSquares) + (x % kSquares));
      }
    }
  }

  std::vector<std::vector<int>> squares_;
};

}  // namespace detr
