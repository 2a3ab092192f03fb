#include "tables/layout/walls.h"

#include <opencv2/imgproc.hpp>

namespace detr {
namespace {

constexpr double kLeastSolidity = 0.45;
constexpr int kWidestBreak = 3;  // in pixels, as where another rule crosses

cv::Mat1i edge_sums(const cv::Mat& one, const cv::Mat& next, int faintest) {
  cv::Mat steps;
  cv::absdiff(one, next, steps);
  cv::Mat1b edges(steps.size());
  for (int y = 0; y < steps.rows; ++y) {
    const uint8_t* step = steps.ptr(y);
    uint8_t* edge = edges[y];
    for (int x = 0; x < steps.cols; ++x, step += 3)
      edge[x] = std::max<int>({step[0], step[1], step[2]}) >= faintest ? 1 : 0;
  }
  cv::Mat1i sums;
  cv::integral(edges, sums);
  return sums;
}

}  // namespace

Walls::Walls(const cv::Mat& bare, int faintest) : bare_(bare), sides_{bare.cols - 1, bare.rows - 1} {
  const cv::Rect most(0, 0, sides_[kAcross], sides_[kDown]);
  if (most.empty()) return;
  sums_ = {edge_sums(bare(most), bare(most + cv::Point(1, 0)), faintest),
           edge_sums(bare(most), bare(most + cv::Point(0, 1)), faintest)};
}

int Walls::edge_pixels(Axis axis, int place, int from, int to) const {
  const cv::Mat1i& sums = sums_[axis];
  if (axis == kDown) return sums(place + 1, to) - sums(place + 1, from) - sums(place, to) + sums(place, from);
  return sums(to, place + 1) - sums(from, place + 1) - sums(to, place) + sums(from, place);
}

// Each cell's border may have been rounded to another pixel.
bool Walls::is_edge(Axis axis, int place, int at) const {
  for (int near = std::max(place - 1, 0); near <= std::min(place + 1, sides_[axis] - 1); ++near) {
    if (edge_pixels(axis, near, at, at + 1) > 0) return true;
  }
  return false;
}

int Walls::end_of_run(Axis axis, int place, int start, int step) const {
  int last = start;
  for (int at = start; at >= 0 && at < sides_[other(axis)] && std::abs(at - last) <= kWidestBreak; at += step) {
    if (edge_pixels(axis, place, at, at + 1) > 0 || is_edge(axis, place, at)) last = at;
  }
  return last;
}

int Walls::difference(Axis axis, int one, int another, int at) const {
  const auto pixel = [&](int place) {
    place = std::clamp(place, 0, sides_[axis]);
    return cv::Vec3i(axis == kDown ? bare_.at<cv::Vec3b>(place, at) : bare_.at<cv::Vec3b>(at, place));
  };
  return static_cast<int>(cv::norm(pixel(one) - pixel(another), cv::NORM_INF));
}

Wall Walls::beside(const Box& box, double size, Axis axis, bool after) const {
  if (sums_[axis].empty()) return {};
  const Interval own = along(axis, box);
  const Interval across = along(other(axis), box);
  const double reach = axis == kDown ? std::max(across.length() / 2, 0.6 * size) : 0.35 * across.length();
  const int side = sides_[other(axis)];
  const int from = std::clamp(cvFloor(across.centre() - reach), 0, side - 1);
  const int to = std::clamp(cvCeil(across.centre() + reach), from + 1, side);
  const int step = after ? 1 : -1;
  for (int place = std::clamp(cvFloor(own.centre()), 0, sides_[axis] - 1); place >= 0 && place < sides_[axis];
       place += step) {
    const double solidity = 1.0 * edge_pixels(axis, place, from, to) / (to - from);
    if (solidity < kLeastSolidity) continue;
    int at = (from + to) / 2;
    while (at + 1 < to && edge_pixels(axis, place, at, at + 1) == 0) ++at;
    const Interval run{1.0 * end_of_run(axis, place, at, -1), end_of_run(axis, place, at, 1) + 1.0};
    const bool underlines = axis == kDown && std::abs(place + 1 - own.centre()) < 0.7 * size &&
                            std::abs(run.from - across.from) + std::abs(run.to - across.to) < 0.6 * size;
    if (underlines) continue;
    const int near = after ? place : place + 1;
    const int strength =
        std::max(difference(axis, near, near + step, at), difference(axis, near, near + (2 * step), at));
    return {static_cast<float>(place + 1),
            static_cast<float>(run.from),
            static_cast<float>(run.to),
            static_cast<float>(std::sqrt(std::max(strength, 1) / 255.0)),
            static_cast<float>(std::sqrt(difference(axis, near, near + (5 * step), at) / 255.0)),
            static_cast<float>(solidity)};
  }
  return {};
}

bool Walls::part(const Box& left, const Box& right) const {
  if (sums_[kAcross].empty()) return false;
  const int from = std::clamp(cvFloor(left.y + (0.15 * left.h)), 0, sides_[kDown] - 1);
  const int to = std::clamp(cvCeil(left.y + (0.85 * left.h)), from + 1, sides_[kDown]);
  for (int x = std::max(cvFloor(left.x + left.w) - 2, 0); x < std::min(cvCeil(right.x) + 1, sides_[kAcross]); ++x) {
    if (edge_pixels(kAcross, x, from, to) >= kLeastSolidity * (to - from)) return true;
  }
  return false;
}

}  // namespace detr
