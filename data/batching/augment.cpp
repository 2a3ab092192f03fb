#include "data/batching/augment.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "data/images/prepare.h"
#include "data/images/rearrange.h"

namespace detr {
namespace {

// In the model's pixels.
constexpr double kMostPadding = 50;

cv::Rect near_objects(const Sample& sample, std::array<int, 2> most, Random& random) {
  const cv::Rect2d objects = bounds_of_objects(sample);
  const int x0 = cvFloor(objects.x) - random.integer(0, most[0]);
  const int y0 = cvFloor(objects.y) - random.integer(0, most[1]);
  const int x1 = cvCeil(objects.br().x) + random.integer(0, most[0]);
  const int y1 = cvCeil(objects.br().y) + random.integer(0, most[1]);
  return {x0, y0, x1 - x0, y1 - y0};
}

cv::Rect without_edges(cv::Size size, double most, Random& random) {
  const auto cut = [&](int side) { return random.integer(0, static_cast<int>(most * side)); };
  const cv::Point first{cut(size.width), cut(size.height)};
  return {first, cv::Point{size.width - cut(size.width), size.height - cut(size.height)}};
}

// DETR's: 384 to 600 pixels each way, of the image at a short side of 400, 500 or 600.
cv::Rect zoomed(cv::Rect area, Random& random) {
  const double pixel = std::min(area.width, area.height) / (100.0 * random.integer(4, 6));
  const auto part = [&](int side) { return cvCeil(random.uniform(384 * pixel, std::min(600 * pixel, 1.0 * side))); };
  const cv::Size size{std::min(part(area.width), area.width), std::min(part(area.height), area.height)};
  return {area.x + random.integer(0, area.width - size.width), area.y + random.integer(0, area.height - size.height),
          size.width, size.height};
}

// Table Transformer's: 0.3% to 3% of the image, with a height of `flattest` to `tallest` times the width.
void erase_patch(cv::Mat& image, double flattest, double tallest, Random& random) {
  const double area = random.uniform(0.003, 0.03) * static_cast<double>(image.total());
  const double shape = std::exp(random.uniform(std::log(flattest), std::log(tallest)));
  const cv::Size size(cvCeil(std::sqrt(area / shape)), cvCeil(std::sqrt(area * shape)));
  if (size.width >= image.cols || size.height >= image.rows) return;
  const cv::Point corner{random.integer(0, image.cols - size.width), random.integer(0, image.rows - size.height)};
  cv::RNG(random.integer(1, 1 << 30)).fill(image({corner, size}), cv::RNG::UNIFORM, 0, 256);
}

}  // namespace

cv::Rect choose_part(const Sample& sample, cv::Rect within, const Augmentation& augmentation, Random& random) {
  cv::Rect area = within & (random.chance(augmentation.object_crop) && !sample.objects.empty()
                                ? near_objects(sample, random.pick(augmentation.object_margins), random)
                                : without_edges({sample.width, sample.height}, augmentation.edge_crop, random));
  if (area.empty()) area = within;
  return random.chance(augmentation.zoom_crop) ? zoomed(area, random) : area;
}

cv::Rect with_margin(cv::Rect area, double scale, Random& random) {
  const double usual = random.uniform(0, kMostPadding / scale);
  const auto side = [&] { return cvRound(usual * random.uniform(0.7, 1)); };
  const cv::Point before{side(), side()};
  const cv::Point after{side(), side()};
  return {area.tl() - before, area.br() + after};
}

cv::Mat framed_in_white(const cv::Mat& pixels, cv::Rect area, cv::Rect frame) {
  if (frame == area) return pixels;
  cv::Mat framed(frame.size(), pixels.type(), cv::Scalar::all(255));
  pixels.copyTo(framed(area - frame.tl()));
  return framed;
}

void rearrange(cv::Mat& page, Sample& sample, const Augmentation& augmentation, Random& random) {
  if (std::ranges::any_of(sample.objects, [](const Object& object) { return !object.fields.empty(); })) return;
  if (random.chance(augmentation.shuffle_rows)) shuffle_rows(page, sample.objects, random);
  if (augmentation.warp_columns > 0) warp_columns(page, sample.objects, augmentation.warp_columns, random);
  sample.width = page.cols;
}

void erase_patches(cv::Mat& image, double chance, Random& random) {
  if (happens(chance, random)) erase_patch(image, 0.1, 0.3, random);
  if (happens(chance, random)) erase_patch(image, 0.3, 1, random);
}

PageWords words_in_frame(const Sample& sample, const cv::Rect2d& frame, bool mirrored) {
  const fs::path file = words_file_of(sample.path);
  PageWords page{is_file(file) ? read_words(file) : std::vector<Word>(), {frame.x, frame.y, frame.width, frame.height}};
  if (!mirrored) return page;
  for (Word& word : page.words) word.box.x = frame.x + frame.br().x - (word.box.x + word.box.w);
  return page;
}

}  // namespace detr
