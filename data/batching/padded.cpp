#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "data/batching/batching.h"
#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/images/resample.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

// How an image will be shown. It is chosen from the annotation alone, so that images are sorted before any is read.
struct View {
  const Sample* sample;
  cv::Rect area;
  cv::Size size;
  bool mirrored;
  uint64_t seed;  // of its patches of noise
};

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

View choose_view(const Sample& sample, const Resizing& resizing, const Augmentation& augmentation, Random& random) {
  const cv::Rect whole(0, 0, sample.width, sample.height);
  cv::Rect area = whole & (random.chance(augmentation.object_crop) && !sample.objects.empty()
                               ? near_objects(sample, random.pick(augmentation.object_margins), random)
                               : without_edges(whole.size(), augmentation.edge_crop, random));
  if (area.empty()) area = whole;
  if (random.chance(augmentation.zoom_crop)) area = zoomed(area, random);
  const double scale = random.uniform(augmentation.min_scale, augmentation.max_scale);
  return {&sample, area, resized_size(area.size(), resizing, scale), random.chance(augmentation.flip),
          static_cast<uint64_t>(random.integer(0, 1 << 30))};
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

// This process's share of the views, in the shape of them all.
Batch assemble(std::span<const View> views, const LoaderOptions& options) {
  Batch batch{.size = options.batch_size, .max_targets = 1};
  for (const View& view : views) {
    batch.height = std::max(batch.height, round_up(view.size.height, options.pad_to));
    batch.width = std::max(batch.width, round_up(view.size.width, options.pad_to));
    batch.max_targets = std::max(batch.max_targets, std::ssize(view.sample->objects));
  }
  batch.pixels.resize(batch.size * batch.height * batch.width * 3);
  const double erase = options.augmentation.erase;
  uint8_t* next = batch.pixels.data();
  for (const View& view : views.subspan(options.rank * batch.size, batch.size)) {
    Random random{view.seed};
    cv::Mat image = resample_to_rgb(read_image(*view.sample, Colour::kBgr)(view.area), view.size,
                                    std::get<Resizing>(options.preprocessing).filter);
    if (view.mirrored) cv::flip(image, image, 1);
    if (random.chance(erase)) erase_patch(image, 0.1, 0.3, random);
    if (random.chance(erase)) erase_patch(image, 0.3, 1, random);
    image.copyTo(cv::Mat(view.size, CV_8UC3, next, batch.width * 3));
    next += batch.height * batch.width * 3;
    batch.extents.insert(batch.extents.end(), {view.size.height, view.size.width});
    add_targets(*view.sample, view.area, view.mirrored, batch);
  }
  return batch;
}

}  // namespace

std::deque<Batch> padded_batches(Samples window, const LoaderOptions& options, Random& random,
                                 const std::stop_token& stop) {
  std::vector<View> views;
  for (const Sample* sample : window) {
    views.push_back(choose_view(*sample, std::get<Resizing>(options.preprocessing), options.augmentation, random));
  }
  std::ranges::stable_sort(views, {}, [](const View& view) { return view.size.aspectRatio(); });
  std::deque<Batch> batches;
  const size_t size = static_cast<size_t>(options.batch_size) * options.ranks;
  for (size_t first = 0; first < views.size() && !stop.stop_requested(); first += size) {
    batches.push_back(assemble(std::span(views).subspan(first, size), options));
  }
  return batches;
}

}  // namespace detr
