#include "data/synth/wear.h"

#include <opencv2/imgproc.hpp>

#include "data/images/scan.h"

namespace detr::synth {
namespace {

// Paper is never quite flat, nor straightened exactly.
void bend(cv::Mat& picture, Random& random) {
  constexpr double kMostShift = 2;
  cv::Mat shifts(2, 3, CV_32FC2);
  cv::RNG(random.integer(1, 1 << 30)).fill(shifts, cv::RNG::UNIFORM, -kMostShift, kMostShift);
  cv::Mat2f sources;
  cv::resize(shifts, sources, picture.size());
  for (int y = 0; y < sources.rows; ++y) {
    for (int x = 0; x < sources.cols; ++x) sources(y, x) += cv::Vec2f(cv::Vec2i(x, y));
  }
  cv::remap(picture.clone(), picture, sources, cv::noArray(), cv::INTER_LINEAR, cv::BORDER_REPLICATE);
}

// A copier's contrast thickens or thins the print, and loses faint rules.
void harden(cv::Mat& picture, Random& random) {
  const double gain = random.uniform(1.3, 2.2);
  const double pivot = random.uniform(160, 215);
  picture.convertTo(picture, CV_8U, gain, pivot * (1 - gain));
  for (int specks = random.integer(0, 40); specks > 0; --specks) {
    const cv::Point place{random.integer(0, picture.cols - 1), random.integer(0, picture.rows - 1)};
    picture.at<cv::Vec3b>(place) = cv::Vec3b::all(random.integer(0, 150));
  }
}

}  // namespace

void wear(cv::Mat& picture, Random& random) {
  if (random.chance(0.7)) bend(picture, random);
  cv::GaussianBlur(picture, picture, {3, 3}, random.uniform(0.3, 0.8));
  double darkest_line = 0;
  cv::Mat lines;
  cv::resize(picture, lines, {1, (picture.rows / 8) + 1}, 0, 0, cv::INTER_AREA);
  cv::minMaxLoc(lines.reshape(1), &darkest_line);
  if (darkest_line > 150 && random.chance(0.4)) {  // it would lose white text on a fill
    harden(picture, random);
  } else {
    soil(picture, random);
  }
}

void add_scanner_edge(cv::Mat& page, Random& random) {
  const int first = random.integer(1, 25);
  const int last = random.integer(1, 25);
  std::vector<cv::Point> corners = {{0, 0}, {first, 0}, {last, page.rows}, {0, page.rows}};
  if (random.chance(0.4)) corners = {{0, 0}, {0, first}, {page.cols, last}, {page.cols, 0}};
  if (random.chance(0.5)) {
    for (cv::Point& corner : corners) corner = cv::Point(page.size()) - corner;
  }
  cv::fillConvexPoly(page, corners, cv::Scalar::all(0), cv::LINE_AA);
}

}  // namespace detr::synth
