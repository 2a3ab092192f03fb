#include "data/images/depth.h"

#include <opencv2/core.hpp>

#include "base/messages.h"
#include "data/images/image.h"

namespace detr {
namespace {

constexpr size_t kMostProbed = 64;

bool is_floating(const cv::Mat& image) { return image.depth() == CV_32F || image.depth() == CV_64F; }

// Without any opacity.
double greatest_colour(const cv::Mat& image) {
  const cv::Mat pixels = image.isContinuous() ? image : image.clone();
  return cv::norm(pixels.reshape(1, static_cast<int>(pixels.total())).colRange(0, image.channels() < 3 ? 1 : 3),
                  cv::NORM_INF);
}

bool may_be_deep(const fs::path& file) {
  const std::string ending = extension_of(file);
  return is_image_name(file) && !ending.starts_with(".jp") && ending != ".webp" && ending != ".bmp";
}

double white_of_file(const fs::path& file) try {
  constexpr size_t kPngDepthAt = 24;
  if (!may_be_deep(file) || !is_file(file)) return 0;  // a pipe can be read only once
  const std::string start = read_start(file, kPngDepthAt + 1);
  return is_png(start) && start.back() != 16 ? 0 : white_of(read_as_stored(file));
} catch (const InputError&) {
  return 0;  // whoever needs the image reports it
}

double white_among(const std::vector<fs::path>& files) {
  constexpr size_t kFewestProbed = 4;  // decoding costs as much where it only shows that there are 8 bits
  double white = 0;
  for (const size_t most : {kFewestProbed, kMostProbed}) {
    const size_t count = std::min(files.size(), most);
    for (size_t i = 0; i < count; ++i) white = std::max(white, white_of_file(files[i * files.size() / count]));
    if (white == 0 || count == files.size()) break;
  }
  return white;
}

}  // namespace

// Cameras and scanners leave 10, 12 or 14 bits unscaled in 16, and scripts 8. Only the greatest value tells.
double white_of(const cv::Mat& image) {
  if (image.empty() || image.depth() == CV_8U) return 0;
  const double greatest = greatest_colour(image);
  if (is_floating(image) && greatest <= 2) return 1;
  const double overshoot = is_floating(image) ? 1.25 : 1;  // as resampling leaves it
  double levels = 256;
  for (int bits = 8; bits < 32 && levels * overshoot <= greatest; bits += 2) levels *= 4;
  return levels - 1;
}

cv::Mat in_8_bits(const cv::Mat& image, White shared) {
  if (image.depth() == CV_8U) return image;
  const double own = white_of(image);
  const bool keeps_own = own == 1 || (!shared.of_one_camera && greatest_colour(image) == own);
  std::vector<cv::Mat> channels;
  cv::split(image, channels);
  const double white = keeps_own ? own : std::max(own, shared.value);
  const size_t colours = channels.size() < 3 ? 1 : 3;
  for (size_t i = 0; i < channels.size(); ++i) {
    channels[i].convertTo(channels[i], CV_8U, 255 / (i < colours ? white : white_of(channels[i])));
  }
  cv::Mat scaled;
  cv::merge(channels, scaled);
  return scaled;
}

White find_white(const std::vector<fs::path>& images) {
  std::vector<fs::path> files;
  std::ranges::copy_if(images, std::back_inserter(files), may_be_deep);
  return {images.size() > 1 ? white_among(files) : 0};
}

double find_white(const Dataset& dataset) {
  constexpr size_t kMostLookedAt = 4096;
  std::vector<fs::path> images;
  const size_t stride = 1 + (dataset.samples.size() / kMostLookedAt);
  for (size_t i = 0; i < dataset.samples.size(); i += stride) images.emplace_back(dataset.samples[i].path);
  std::erase_if(images, std::not_fn(may_be_deep));
  return white_among(images);
}

double white_of(const Sample& sample) {
  const auto* file = dynamic_cast<const DeepImageFile*>(sample.source.get());
  return file != nullptr ? file->white() : 0;
}

void share_white(Dataset& dataset, double white) {
  if (white == 0) return;
  const auto source = std::make_shared<DeepImageFile>(white);
  for (Sample& sample : dataset.samples) {
    if (may_be_deep(sample.path)) sample.source = source;
  }
}

cv::Mat DeepImageFile::image(const Sample& sample) const {
  return read_as_labelled(sample, Colour::kBgr, {white_, true});
}

}  // namespace detr
