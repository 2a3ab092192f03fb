#include "data/images/scan.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "data/images/prepare.h"

namespace detr {

cv::Mat coarsened(const cv::Mat& grey, double scale, Random& random) {
  const double factor = std::min(scale * random.uniform(0.45, 0.85), 1.0);
  return resized(grey, {cvCeil(grey.cols * factor), cvCeil(grey.rows * factor)});
}

void soil(cv::Mat& grey, Random& random) {
  constexpr double kDarkestPaper = 0.75;
  constexpr double kMostNoise = 8;
  cv::RNG numbers(random.integer(1, 1 << 30));
  cv::Mat light(3, 3, CV_32F);
  numbers.fill(light, cv::RNG::UNIFORM, random.uniform(kDarkestPaper, 1), 1);
  cv::Mat noise(grey.size(), CV_32F);
  numbers.fill(noise, cv::RNG::NORMAL, 0, random.uniform(0, kMostNoise));
  cv::Mat lit;
  cv::multiply(grey, resized(light, grey.size()), lit, 1, CV_32F);
  cv::add(lit, noise, grey, cv::noArray(), CV_8U);
}

}  // namespace detr
