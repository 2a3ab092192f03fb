#include "data/images/resample.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace detr {
namespace {

constexpr int kFractionBits = 22;
constexpr int32_t kHalf = 1 << (kFractionBits - 1);

double response(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (filter == Filter::kBilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (((1.5 * x) - 2.5) * x * x) + 1;
  return x < 2 ? -0.5 * (((((x - 5) * x) + 8) * x) - 4) : 0;
}

// The inputs from `first` on that make one output, with their weights in fixed point.
struct Taps {
  int first;
  std::vector<int32_t> weights;
};

std::vector<Taps> taps_along(int in, int out, Filter filter) {
  const double step = static_cast<double>(in) / out;
  const double widening = std::max(step, 1.0);  // when shrinking, every input counts
  const double reach = (filter == Filter::kBilinear ? 1 : 2) * widening;
  std::vector<Taps> all(out);
  std::vector<double> exact;
  for (int i = 0; i < out; ++i) {
    const double centre = (i + 0.5) * step;
    all[i].first = std::max(cvFloor(centre - reach + 0.5), 0);
    exact.clear();
    for (int j = all[i].first; j < std::min(cvFloor(centre + reach + 0.5), in); ++j) {
      exact.push_back(response(filter, (j - centre + 0.5) * (1 / widening)));
    }
    const double sum = std::accumulate(exact.begin(), exact.end(), 0.0);
    for (const double weight : exact) {
      all[i].weights.push_back(static_cast<int32_t>(std::lround(weight / sum * (1 << kFractionBits))));
    }
  }
  return all;
}

uint8_t to_byte(int32_t sum) { return static_cast<uint8_t>(std::clamp(sum >> kFractionBits, 0, 255)); }

cv::Mat across_to_rgb(const cv::Mat& bgr, int width, Filter filter) {
  const std::vector<Taps> taps = taps_along(bgr.cols, width, filter);
  cv::Mat rgb(bgr.rows, width, CV_8UC3);
  for (int y = 0; y < bgr.rows; ++y) {
    uint8_t* out = rgb.ptr(y);
    for (const auto& [first, weights] : taps) {
      const uint8_t* in = bgr.ptr(y, first);
      std::array<int32_t, 3> sums = {kHalf, kHalf, kHalf};
      for (const int32_t weight : weights) {
        for (int32_t& sum : sums) sum += weight * *in++;
      }
      for (const int channel : {2, 1, 0}) *out++ = to_byte(sums[channel]);
    }
  }
  return rgb;
}

cv::Mat down(const cv::Mat& image, int height, Filter filter) {
  cv::Mat result(height, image.cols, image.type());
  std::vector<int32_t> sums(image.cols * image.elemSize());
  int y = 0;
  for (const auto& [first, weights] : taps_along(image.rows, height, filter)) {
    std::ranges::fill(sums, kHalf);
    int row = first;
    for (const int32_t weight : weights) {
      std::ranges::transform(sums, std::span(image.ptr(row++), sums.size()), sums.begin(),
                             [weight](int32_t sum, uint8_t value) { return sum + (weight * value); });
    }
    std::ranges::transform(sums, result.ptr(y++), to_byte);
  }
  return result;
}

}  // namespace

cv::Size resized_size(cv::Size size, const Resizing& resizing, double scale) {
  if (resizing.long_side == 0) return {resizing.width, resizing.height};
  if (resizing.max_height > 0) {
    const double fit = scale * std::min(1.0 * resizing.max_height / size.height, 1.0 * resizing.max_width / size.width);
    return {std::max(static_cast<int>(size.width * fit), 1), std::max(static_cast<int>(size.height * fit), 1)};
  }
  const double shorter = std::min(size.width, size.height);
  const double longer = std::max(size.width, size.height);
  double new_short = std::nearbyint(resizing.short_side * scale);
  double new_long = 0;
  if (resizing.short_side == 0) {
    new_long = std::nearbyint(resizing.long_side * scale);
    new_short = std::nearbyint(new_long / longer * shorter);
  } else if (longer / shorter * new_short <= resizing.long_side) {
    new_long = new_short * longer / shorter;
  } else {
    const double exact = resizing.long_side * shorter / longer;
    new_short = std::nearbyint(exact);
    new_long = (resizing.rounding == Rounding::kOriginal && new_short > 0 ? new_short : exact) * longer / shorter;
  }
  const cv::Size upright(std::max(static_cast<int>(new_short), 1), std::max(static_cast<int>(new_long), 1));
  return size.width <= size.height ? upright : cv::Size(upright.height, upright.width);
}

cv::Mat resample_to_rgb(const cv::Mat& bgr, cv::Size size, Filter filter) {
  return down(across_to_rgb(bgr, size.width, filter), size.height, filter);
}

}  // namespace detr
