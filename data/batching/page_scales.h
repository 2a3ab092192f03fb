// Measuring its text is a quarter of the work of loading a page, and gives the same in every epoch.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "data/images/prepare.h"

namespace detr {

// Safe to use from several threads.
class PageScales {
 public:
  explicit PageScales(std::span<const Sample> samples) : samples_(samples), scales_(samples.size()) {}

  // page_scale of a sample's image. It is remembered for the files of `samples`; a source may give another next time.
  double of(const Sample& sample, const cv::Mat& page, const TextScaling& scaling) {
    const bool own = std::less_equal()(samples_.data(), &sample) && std::less_equal()(&sample, &samples_.back());
    if (!own || sample.source) return page_scale(page, scaling);
    std::atomic<double>& scale = scales_[&sample - samples_.data()];
    if (scale == 0) scale = page_scale(page, scaling);
    return scale;
  }

 private:
  std::span<const Sample> samples_;
  std::vector<std::atomic<double>> scales_;
};

}  // namespace detr
