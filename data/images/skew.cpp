#include "data/images/skew.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>
#include <optional>
#include <vector>

namespace detr {
namespace {

constexpr double kMostDegrees = 5;
constexpr double kLongestSide = 1200;
constexpr int kStrips = 32;

// A skew counts if it moves a line's ends this many pixels apart, and if undoing it makes lines this much sharper.
constexpr double kLeastDrop = 1.5;
constexpr double kLeastGain = 1.2;

// Of the page's profile, when its right side is raised by `drop` pixels. `steps` is [strips, height].
double sharpness(const cv::Mat1f& steps, double drop) {
  const int room = cvCeil(std::abs(drop) / 2) + 1;
  std::vector<double> profile(steps.cols + (2 * room));
  for (int strip = 0; strip < steps.rows; ++strip) {
    const int start = room - cvRound(drop * (((strip + 0.5) / steps.rows) - 0.5));
    for (int y = 0; y < steps.cols; ++y) profile[start + y] += steps(strip, y);
  }
  return cv::norm(profile, cv::NORM_L2SQR);
}

// The slopes of the lines in the first and in the last part of the page, as seen a fifth from its ends.
std::array<double, 2> slopes_at_ends(const cv::Mat& grey) {
  const int part = grey.rows * 2 / 5;
  const auto slope = [](const cv::Mat& lines) { return std::tan(find_skew(lines) * std::numbers::pi / 180); };
  return {slope(grey.rowRange(0, part)), slope(grey.rowRange(grey.rows - part, grey.rows))};
}

// Maps two lines of text and two columns' edges, as they lie, to a rectangle. Nothing if they are one already.
std::optional<cv::Matx33d> find_perspective(const cv::Mat& grey) {
  constexpr double kLeastShift = 2;
  const std::array across = slopes_at_ends(grey);
  const std::array down = slopes_at_ends(grey.t());
  const cv::Point2d centre = cv::Point2d(grey.size()) / 2;
  std::vector<cv::Point2f> seen;
  std::vector<cv::Point2f> wanted;
  for (int i = 0; i < 4; ++i) {
    const cv::Point2d corner(centre.x * (i % 2 == 0 ? -0.6 : 0.6), centre.y * (i < 2 ? -0.6 : 0.6));
    wanted.emplace_back(centre + corner);
    seen.emplace_back(centre + corner + cv::Point2d(down.at(i % 2) * corner.y, across.at(i / 2) * corner.x));
  }
  if (cv::norm(seen, wanted, cv::NORM_INF) < kLeastShift) return {};
  return cv::getPerspectiveTransform(seen, wanted);
}

}  // namespace

double find_skew(const cv::Mat& grey) {
  const double scale = std::min(kLongestSide / std::max(grey.cols, grey.rows), 1.0);
  const double width = grey.cols * scale;
  const int height = cvRound(grey.rows * scale);
  if (width < 2 * kStrips || height < 2) return 0;
  cv::Mat strips;
  cv::resize(grey, strips, {kStrips, height}, 0, 0, cv::INTER_AREA);
  cv::Mat1f steps;
  cv::subtract(strips.rowRange(1, height), strips.rowRange(0, height - 1), steps, cv::noArray(), CV_32F);
  steps = steps.t();

  const int most = cvCeil(2 * width * std::tan(kMostDegrees * std::numbers::pi / 180));
  std::pair best(sharpness(steps, 0) * kLeastGain, 0.0);
  for (int halves = -most; halves <= most; ++halves) {
    const double found = sharpness(steps, halves / 2.0);
    if (found > best.first) best = {found, halves / 2.0};
  }
  return std::abs(best.second) < kLeastDrop ? 0 : std::atan(best.second / width) * 180 / std::numbers::pi;
}

cv::Matx23d undo_skew(cv::Mat& image, double degrees) {
  const cv::Point2f centre(cv::Point2d(image.cols, image.rows) / 2);
  const cv::Size size = cv::RotatedRect(centre, image.size(), static_cast<float>(degrees)).boundingRect().size();
  cv::Matx23d map = cv::getRotationMatrix2D_(centre, degrees, 1);
  map(0, 2) += (size.width - image.cols) / 2.0;
  map(1, 2) += (size.height - image.rows) / 2.0;
  cv::Mat level;
  cv::warpAffine(image, level, map, size, cv::INTER_CUBIC, cv::BORDER_CONSTANT, cv::Scalar::all(255));
  image = level;
  return map;
}

cv::Matx33d straighten(cv::Mat& image, bool photographed) {
  constexpr int kLeastSide = 100;
  cv::Matx33d map = cv::Matx33d::eye();
  cv::Mat grey;
  cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY);
  const double degrees = find_skew(grey);
  if (degrees != 0) {
    std::ranges::copy(undo_skew(image, degrees).val, map.val);
    cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY);
  }
  if ((degrees == 0 && !photographed) || std::min(grey.rows, grey.cols) < kLeastSide) return map;
  const std::optional<cv::Matx33d> perspective = find_perspective(grey);
  if (!perspective) return map;
  const cv::Point room = cv::Point(image.size()) / 16;
  const cv::Matx33d shifted = cv::Matx33d(1, 0, room.x, 0, 1, room.y, 0, 0, 1) * *perspective;
  cv::warpPerspective(image.clone(), image, shifted, image.size() + cv::Size(2 * room), cv::INTER_CUBIC,
                      cv::BORDER_CONSTANT, cv::Scalar::all(255));
  return shifted * map;
}

}  // namespace detr
