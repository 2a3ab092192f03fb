#include "tables/page/shapes.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace detr {
namespace {

constexpr int kShapeSide = 40;

struct Sign {
  char32_t code;
  std::string_view strokes;  // each point is two digits, across and down, from 0 to 8
};

constexpr auto kSigns = std::to_array<Sign>({
    {U'✓', "043880"},
    {U'✓', "052880"},
    {U'✓', "0528 284480"},
    {U'✓', "034880"},
    {U'✗', "0088 0880"},
    {U'+', "4048 0484"},
    {U'±', "4046 0383 0888"},
    {U'=', "0080 0888"},
    {U'<', "800488"},
    {U'>', "008408"},
    {U'≤', "800386 0888"},
    {U'≥', "008306 0888"},
    {U'≈', "022063 6381 0725 256886"},
    {U'÷', "4040 0484 4848"},
    {U'→', "0484 508458"},
    {U'←', "0484 300438"},
    {U'↑', "4048 034083"},
    {U'↓', "4048 054885"},
});

cv::Mat distances_to(const cv::Mat& mask) {
  cv::Mat distances;
  cv::distanceTransform(mask == 0, distances, cv::DIST_L2, cv::DIST_MASK_3);
  return distances;
}

double half_thickness(const cv::Mat& mask) {
  cv::Mat padded;
  cv::copyMakeBorder(mask, padded, 1, 1, 1, 1, cv::BORDER_CONSTANT | cv::BORDER_ISOLATED, 0);
  return cv::norm(distances_to(~padded), cv::NORM_INF);
}

// By the mean distance between the shape and each sign's strokes, both ways.
char32_t sign_of_strokes(const cv::Mat& mask) {
  constexpr double kFarthest = 0.035 * kShapeSide;
  cv::Mat shape;
  cv::resize(mask(cv::boundingRect(mask)), shape, {kShapeSide, kShapeSide}, 0, 0, cv::INTER_NEAREST);
  const cv::Mat to_shape = distances_to(shape);
  const double half = std::min(half_thickness(shape), kShapeSide / 7.0);
  std::pair best(kFarthest, kUnreadable);
  for (const auto& [code, strokes] : kSigns) {
    const auto point = [&](size_t i) {
      const auto place = [&](char digit) {
        return cvRound(std::lerp(0.7 * half, kShapeSide - 1 - (0.7 * half), (digit - '0') / 8.0));
      };
      return cv::Point(place(strokes[i]), place(strokes[i + 1]));
    };
    cv::Mat drawn = cv::Mat::zeros(shape.size(), CV_8U);
    for (size_t i = 0; i + 3 < strokes.size(); i += strokes[i + 2] == ' ' ? 3 : 2) {
      if (strokes[i + 2] != ' ') cv::line(drawn, point(i), point(i + 2), 255);
    }
    const cv::Mat beyond = cv::max(distances_to(drawn) - half, 0);
    best = std::min(best, {cv::mean(to_shape, drawn)[0] + cv::mean(beyond, shape)[0], code});
  }
  return best.second;
}

// A box or a disc, empty or full, or with a sign in it. `outline` is the shape with its holes filled.
char32_t sign_of_frame(const cv::Mat& mask, const cv::Mat& outline, bool square) {
  const int rim = 1 + (std::min(mask.cols, mask.rows) / 6);
  cv::Mat inside;
  cv::erode(outline, inside, cv::Mat::ones(3, 3, CV_8U), {-1, -1}, rim, cv::BORDER_CONSTANT, 0);
  const bool solid = cv::countNonZero(mask) > 0.7 * cv::countNonZero(outline);
  const cv::Mat inner = (solid ? ~mask : mask) & inside;
  const double filled = cv::countNonZero(inner) / std::max<double>(cv::countNonZero(inside), 1);
  if (filled < 0.06) return (solid ? U"●■" : U"○☐")[square ? 1 : 0];
  const char32_t sign = sign_of_strokes(inner);
  if (sign == U'✓') return square ? U'☑' : sign;
  if (sign == U'✗') return square ? U'☒' : sign;
  return square ? U'▣' : U'◉';
}

}  // namespace

cv::Mat mask_of_shape(const cv::Mat& picture) {
  constexpr double kFaintestShape = 25;
  const cv::Mat values = picture.reshape(1, static_cast<int>(picture.total()));
  std::array<cv::Mat, 4> corners;
  for (int i = 0; i < 4; ++i)
    corners.at(i) = values.row((i / 2 * (picture.rows - 1) * picture.cols) + (i % 2 * (picture.cols - 1)));
  std::ranges::sort(corners, {}, [](const cv::Mat& pixel) { return cv::sum(pixel)[0]; });
  cv::Mat steps;
  cv::absdiff(values, cv::repeat(corners[2], values.rows, 1), steps);
  cv::reduce(steps, steps, 1, cv::REDUCE_MAX);
  return steps.reshape(1, picture.rows) > std::max(0.4 * cv::norm(steps, cv::NORM_INF), kFaintestShape);
}

char32_t sign_of_shape(const cv::Mat& mask) {
  const cv::Rect box = cv::boundingRect(mask);
  if (box.empty()) return kUnreadable;
  const cv::Mat shape = mask(box).clone();
  const auto share = [&](const cv::Mat& part) { return 1.0 * cv::countNonZero(part) / box.area(); };
  if (box.width > 3 * box.height && share(shape) > 0.75) return U'−';
  if (box.width > 4 * box.height || box.height > 3 * box.width) return kUnreadable;
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(shape, contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  cv::Mat outline = cv::Mat::zeros(shape.size(), CV_8U);
  cv::drawContours(outline, contours, -1, 255, cv::FILLED);
  const bool even = 3 * std::max(box.width, box.height) < 4 * std::min(box.width, box.height);
  if (even && contours.size() == 1 && share(outline) > 0.72) return sign_of_frame(shape, outline, share(outline) > 0.9);
  if (half_thickness(shape) < 0.24 * std::min(box.width, box.height)) return sign_of_strokes(shape);
  const cv::Moments moments = cv::moments(shape, true);
  const double sunk = (moments.m01 / moments.m00 / (box.height - 1)) - 0.5;
  if (std::abs(sunk) > 0.11 && share(shape) < 0.65) return sunk > 0 ? U'▲' : U'▼';
  const double leaning = (moments.m10 / moments.m00 / (box.width - 1)) - 0.5;
  if (std::abs(leaning) > 0.11 && share(shape) < 0.65) return leaning > 0 ? U'◀' : U'▶';
  return kUnreadable;
}

}  // namespace detr
