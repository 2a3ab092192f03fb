#include "data/images/scan.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "data/images/prepare.h"

namespace detr {

cv::Mat coarsened(const cv::Mat& image, double scale, Random& random) {
  const double factor = std::min(scale * random.uniform(0.45, 0.85), 1.0);
  return resized(image, {cvCeil(image.cols * factor), cvCeil(image.rows * factor)});
}

void soil(cv::Mat& image, Random& random) {
  constexpr double kDarkestPaper = 0.75;
  constexpr double kMostNoise = 8;
  cv::RNG numbers(random.integer(1, 1 << 30));
  cv::Mat light(3, 3, CV_32F);
  numbers.fill(light, cv::RNG::UNIFORM, random.uniform(kDarkestPaper, 1), 1);
  cv::Mat noise(image.size(), CV_32F);
  numbers.fill(noise, cv::RNG::NORMAL, 0, random.uniform(0, kMostNoise));
  const auto in_each_channel = [&](const cv::Mat& plane) {
    cv::Mat planes;
    cv::merge(std::vector(image.channels(), plane), planes);
    return planes;
  };
  cv::Mat lit;
  cv::multiply(image, in_each_channel(resized(light, image.size())), lit, 1, CV_32F);
  cv::add(lit, in_each_channel(noise), image, cv::noArray(), CV_8U);
}

}  // namespace detr
