#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "data/batching/augment.h"
#include "data/batching/batching.h"
#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/images/resample.h"
#include "data/images/scan.h"
#include "kernels/sizes.h"

namespace detr {
namespace {

// How an image will be shown. It is chosen from the annotation alone, so that images are sorted before any is read.
struct View {
  const Sample* sample;
  cv::Rect area;
  cv::Rect frame;  // the area with its white margin, if it gets one
  cv::Size size;
  bool mirrored;
  uint64_t seed;  // of the changes that need its pixels
};

View choose_view(const Sample& sample, const Resizing& resizing, const Augmentation& augmentation, Random& random) {
  const auto scale_of = [&](cv::Rect part) { return 1.0 * resized_size(part.size(), resizing).width / part.width; };
  cv::Rect area(0, 0, sample.width, sample.height);
  if (augmentation.crop_margins + augmentation.tight_crop > 0) {
    area = random_crop(sample, scale_of(area), augmentation, random);
  }
  area = choose_part(sample, area, augmentation, random);
  const cv::Rect frame = happens(augmentation.pad, random) ? with_margin(area, scale_of(area), random) : area;
  const cv::Size size =
      resized_size(frame.size(), resizing, random.uniform(augmentation.min_scale, augmentation.max_scale));
  const double across = augmentation.x_stretch > 0 ? std::pow(1 + augmentation.x_stretch, random.uniform(-1, 1)) : 1;
  const double down = factor_between(augmentation.min_y_stretch, augmentation.max_y_stretch, random);
  return {&sample,
          area,
          frame,
          {std::max(cvRound(size.width * across), 1), std::max(cvRound(size.height * down), 1)},
          random.chance(augmentation.flip),
          static_cast<uint64_t>(random.integer(0, 1 << 30))};
}

// The sample's objects as far as they lie in the view's area, from the corner of its frame.
Sample in_frame(const View& view) {
  Sample part{.width = view.frame.width, .height = view.frame.height};
  for (const Object& object : view.sample->objects) {
    if (auto moved = placed(object, placement_of(view.area, view.frame, view.frame.size(), false)))
      part.objects.push_back(std::move(*moved));
  }
  return part;
}

// From the BGR pixels of the view's frame to the model's RGB input.
cv::Mat input_of(cv::Mat page, const View& view, const LoaderOptions& options, Random& random) {
  const Augmentation& augmentation = options.augmentation;
  if (happens(augmentation.scan, random)) page = coarsened(page, 1.0 * view.size.height / page.rows, random);
  cv::Mat image = resample_to_rgb(page, view.size, std::get<Resizing>(options.preprocessing).filter);
  if (view.mirrored) cv::flip(image, image, 1);
  if (augmentation.contrast > 0) scale_ink(image, 1 + random.uniform(-augmentation.contrast, augmentation.contrast));
  if (happens(augmentation.scan, random)) soil(image, random);
  erase_patches(image, augmentation.erase, random);
  return image;
}

// For a model that knows no padding, a batch has one size: the first view's, scaled to a multiple of the coarsest
// stride.
void stretch_together(std::span<View> views, const Resizing& resizing, const Augmentation& augmentation,
                      Random& random) {
  constexpr int kStride = 32;
  const double scale = factor_between(augmentation.min_scale, augmentation.max_scale, random);
  const auto side = [&](int given, int usual) {
    return given == usual && scale == 1 ? usual : kStride * std::max(cvRound(given * scale / kStride), 2);
  };
  const cv::Size size(side(views[0].size.width, resizing.width), side(views[0].size.height, resizing.height));
  for (View& view : views) view.size = size;
}

// This process's share of the views, in the shape of them all.
Batch assemble(std::span<const View> views, const LoaderOptions& options, int pad_to) {
  const Augmentation& augmentation = options.augmentation;
  Batch batch{.size = options.batch_size, .max_targets = 1};
  for (const View& view : views) {
    batch.height = std::max(batch.height, round_up(view.size.height, pad_to));
    batch.width = std::max(batch.width, round_up(view.size.width, pad_to));
    batch.max_targets = std::max(batch.max_targets, std::ssize(view.sample->objects));
  }
  batch.pixels.resize(batch.size * batch.height * batch.width * 3);
  uint8_t* next = batch.pixels.data();
  std::vector<PageWords> words;
  for (const View& view : views.subspan(options.rank * batch.size, batch.size)) {
    Random random{view.seed};
    const bool with_words = options.word_features > 0 && !happens(augmentation.drop_words, random);
    words.push_back(with_words ? words_in_frame(*view.sample, view.frame, view.mirrored) : PageWords());
    cv::Mat page = framed_in_white(read_image(*view.sample, Colour::kBgr)(view.area), view.area, view.frame);
    if (!with_words && augmentation.shuffle_rows + augmentation.warp_columns > 0) {  // words would be left behind
      Sample part = in_frame(view);
      rearrange(page, part, augmentation, random);
      const cv::Rect whole({}, page.size());
      add_targets(part, placement_of(whole, whole, view.size, view.mirrored), options, batch);
    } else {
      add_targets(*view.sample, placement_of(view.area, view.frame, view.size, view.mirrored), options, batch);
    }
    input_of(page, view, options, random).copyTo(cv::Mat(view.size, CV_8UC3, next, batch.width * 3));
    next += batch.height * batch.width * 3;
    batch.extents.insert(batch.extents.end(), {view.size.height, view.size.width});
  }
  if (options.word_features > 0) batch.words = encode_words(words, options.word_features);
  return batch;
}

}  // namespace

std::deque<Batch> padded_batches(Samples window, const LoaderOptions& options, Random& random,
                                 const std::stop_token& stop) {
  const auto& resizing = std::get<Resizing>(options.preprocessing);
  const bool stretches = resizing.height > 0;
  std::vector<View> views;
  for (const Sample* sample : window) views.push_back(choose_view(*sample, resizing, options.augmentation, random));
  std::ranges::stable_sort(views, {}, [](const View& view) { return view.size.aspectRatio(); });
  std::deque<Batch> batches;
  const size_t size = static_cast<size_t>(options.batch_size) * options.ranks;
  for (size_t first = 0; first < views.size() && !stop.stop_requested(); first += size) {
    const std::span together = std::span(views).subspan(first, size);
    if (stretches) stretch_together(together, resizing, options.augmentation, random);
    batches.push_back(assemble(together, options, stretches ? 1 : options.pad_to));
  }
  return batches;
}

}  // namespace detr
