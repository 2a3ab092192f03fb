#include "data/images/paper.h"

#include <opencv2/imgproc.hpp>

namespace detr {
namespace {

constexpr int kDarkPaper = 110;
constexpr int kWhitePaper = 245;

// The image is looked at in so many patches each way.
constexpr int kPaperPatches = 12;

double share_of(const cv::Mat& mask) { return cv::countNonZero(mask) / static_cast<double>(mask.total()); }

}  // namespace

bool whiten_paper(cv::Mat& image) {
  constexpr int kSamples = 10 * kPaperPatches;
  cv::Mat grey;
  cv::resize(image, grey, {kSamples, kSamples}, 0, 0, cv::INTER_NEAREST);
  cv::cvtColor(grey, grey, cv::COLOR_BGR2GRAY);
  if (share_of(grey < kDarkPaper) > 0.7) {
    image = ~image;
    grey = ~grey;
  }
  if (share_of(grey >= kWhitePaper) > 0.25) return false;

  // The lightest nearby is paper: a fill is not that large.
  cv::Mat light;
  cv::medianBlur(grey, light, 3);
  cv::morphologyEx(light, light, cv::MORPH_CLOSE, cv::Mat::ones(kSamples / 3, kSamples / 3, CV_8U));
  cv::resize(light, light, {kPaperPatches, kPaperPatches}, 0, 0, cv::INTER_AREA);
  cv::resize(cv::max(light, kDarkPaper), light, image.size());
  cv::cvtColor(light, light, cv::COLOR_GRAY2BGR);
  cv::divide(image.clone(), light, image, 255);
  return true;
}

}  // namespace detr
