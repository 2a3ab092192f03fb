#include "data/images/prepare.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "data/images/resample.h"
#include "data/images/text_height.h"

namespace detr {
namespace {

// In pixels at the model's text height.
constexpr double kTightMargin = 4;

int snapped(double side, int least, int most) {
  return static_cast<int>(std::lround(std::clamp<double>(side, least, most) / kInputStep)) * kInputStep;
}

}  // namespace

double page_scale(const cv::Mat& grey, const TextScaling& scaling) {
  if (scaling.text_height == 0) return 1;
  return scaling.text_height / text_height(grey).value_or(scaling.text_height);
}

cv::Size input_size(cv::Size2d size, const TextScaling& scaling) {
  return {snapped(size.width * scaling.x_scale, scaling.min_width, scaling.max_width),
          snapped(size.height * scaling.y_scale, scaling.min_height, scaling.max_height)};
}

cv::Mat resized(const cv::Mat& image, cv::Size size) {
  // INTER_AREA stops averaging on both axes as soon as one grows, hence two steps.
  cv::Mat result;
  cv::resize(image, result, {std::min(size.width, image.cols), std::min(size.height, image.rows)}, 0, 0,
             cv::INTER_AREA);
  if (result.size() != size) cv::resize(result, result, size, 0, 0, cv::INTER_LINEAR);
  return result;
}

Colour colour_for(const Preprocessing& preprocessing) {
  return std::holds_alternative<Resizing>(preprocessing) ? Colour::kBgr : Colour::kGrey;
}

cv::Mat prepare_image(const cv::Mat& page, const Preprocessing& preprocessing) {
  if (const auto* resizing = std::get_if<Resizing>(&preprocessing)) {
    return resample_to_rgb(page, resized_size(page.size(), *resizing), resizing->filter);
  }
  const auto& scaling = std::get<TextScaling>(preprocessing);
  return resized(page, input_size(cv::Size2d(page.size()) * page_scale(page, scaling), scaling));
}

cv::Rect2d bounds_of_objects(const Sample& sample) {
  cv::Rect2d bounds;
  for (const Object& object : sample.objects) {
    bounds |= cv::Rect2d(object.box.x, object.box.y, object.box.w, object.box.h);
  }
  return bounds;
}

cv::Rect random_crop(const Sample& sample, double scale, const Augmentation& augmentation, Random& random) {
  const cv::Rect whole(0, 0, sample.width, sample.height);
  const cv::Rect2d objects = bounds_of_objects(sample);
  const double kind = random.uniform(0, 1);
  if (objects.empty() || kind >= augmentation.tight_crop + augmentation.crop_margins) return whole;

  const auto margin = [&](double room) {
    if (kind < augmentation.tight_crop) return random.uniform(0, kTightMargin / scale);
    return std::max(room, 0.0) * random.uniform(0, 1.4);  // past 1, the side keeps its whole margin
  };
  const int x0 = cvFloor(objects.x - margin(objects.x));
  const int y0 = cvFloor(objects.y - margin(objects.y));
  const int x1 = cvCeil(objects.br().x + margin(sample.width - objects.br().x));
  const int y1 = cvCeil(objects.br().y + margin(sample.height - objects.br().y));
  const cv::Rect crop = cv::Rect(x0, y0, x1 - x0, y1 - y0) & whole;
  return crop.empty() ? whole : crop;
}

void scale_ink(cv::Mat& image, double factor) { image.convertTo(image, CV_8U, factor, 255 * (1 - factor)); }

}  // namespace detr
