#include "data/images/skew.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>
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

}  // namespace detr
