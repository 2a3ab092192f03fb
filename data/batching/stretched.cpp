#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "data/batching/augment.h"
#include "data/batching/batching.h"
#include "data/batching/page_scales.h"
#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/images/scan.h"

namespace detr {
namespace {

// For CUDA graphs, each of which has one shape.
constexpr int kFewWidthsStep = 64;

// Times the least width. Squeezed to the width of others, such a table's columns would run together.
constexpr double kWide = 1.45;
constexpr double kMostHeightRatio = 1.3;

// One cropped image, waiting for its batch's shape.
struct Crop {
  Sample sample;  // as augmented
  bool with_words;
  cv::Rect area;
  cv::Rect frame;  // the area with its white margin, if it gets one
  cv::Mat pixels;
  cv::Size2d scaled;  // its size at the model's text height
  double rank;
};

Crop read_crop(const Sample& sample, const LoaderOptions& options, Random& random) {
  const auto& scaling = std::get<TextScaling>(options.preprocessing);
  const auto& augmentation = options.augmentation;
  cv::Mat page = read_image(sample, Colour::kGrey);
  const double scale = options.page_scales->of(sample, page, scaling);
  Crop crop{.sample = sample, .with_words = options.word_features > 0 && !random.chance(augmentation.drop_words)};
  if (!crop.with_words) rearrange(page, crop.sample, augmentation, random);  // words would be left behind
  crop.area = random_crop(crop.sample, scale, augmentation, random);
  if (augmentation.object_crop + augmentation.edge_crop + augmentation.zoom_crop > 0) {
    crop.area = choose_part(crop.sample, crop.area, augmentation, random);
  }
  crop.frame = random.chance(augmentation.pad) ? with_margin(crop.area, scale, random) : crop.area;
  crop.pixels = framed_in_white(page(crop.area), crop.area, crop.frame);
  if (random.chance(augmentation.scan)) crop.pixels = coarsened(crop.pixels, scale, random);
  crop.scaled = cv::Size2d(crop.frame.size()) * scale;
  crop.rank = crop.scaled.height * random.uniform(0.9, 1.1);  // so that a table's companions vary

  // A window of full-size scans would not fit in memory.
  const cv::Size ample = input_size(crop.scaled, scaling) * 3;
  if (page.total() > static_cast<size_t>(ample.area())) {
    crop.pixels =
        resized(crop.pixels, {std::min(ample.width, crop.pixels.cols), std::min(ample.height, crop.pixels.rows)});
  }
  return crop;
}

// Moves whole batches of the widest crops to the end, and returns the first of them.
size_t set_wide_crops_apart(std::vector<Crop>& crops, const LoaderOptions& options) {
  const auto& scaling = std::get<TextScaling>(options.preprocessing);
  const auto is_wide = [&](const Crop& crop) {
    return input_size(crop.scaled, scaling).width > kWide * scaling.min_width;
  };
  const size_t batches = (std::ranges::count_if(crops, is_wide) + (options.batch_size / 2)) / options.batch_size;
  if (batches > 0) std::ranges::stable_sort(crops, {}, [](const Crop& crop) { return crop.scaled.width; });
  return crops.size() - (batches * options.batch_size);
}

// Wide crops are too few to find companions of their own height, so the low ones get white below.
void even_out_heights(std::span<Crop> crops) {
  double least = 0;
  for (const Crop& crop : crops) least = std::max(least, crop.scaled.height / kMostHeightRatio);
  for (Crop& crop : crops) {
    const int more = cvRound(crop.pixels.rows * ((least / crop.scaled.height) - 1));
    if (more <= 0) continue;
    const double growth = 1 + (static_cast<double>(more) / crop.pixels.rows);
    cv::copyMakeBorder(crop.pixels.clone(), crop.pixels, 0, more, 0, 0, cv::BORDER_CONSTANT, 255);
    crop.frame.height = cvRound(crop.frame.height * growth);
    crop.scaled.height *= growth;
  }
}

Batch assemble(std::span<const Crop> crops, const LoaderOptions& options, Random& random) {
  const auto& augmentation = options.augmentation;
  Batch batch{.size = std::ssize(crops), .max_targets = 1};
  cv::Size2d mean;
  for (const Crop& crop : crops) {
    mean += crop.scaled / static_cast<double>(crops.size());
    batch.max_targets = std::max(batch.max_targets, std::ssize(crop.sample.objects));
  }
  const double scale = factor_between(augmentation.min_scale, augmentation.max_scale, random);
  mean.height *= scale * random.uniform(augmentation.min_y_stretch, augmentation.max_y_stretch);
  cv::Size shape = input_size(mean, std::get<TextScaling>(options.preprocessing));
  // After the limits, since most tables are at the least width.
  const double stretch = scale * std::pow(1 + augmentation.x_stretch, random.uniform(-1, 1));
  const int step = options.pad_to > 1 && stretch != 1 ? kFewWidthsStep : kInputStep;
  shape.width = step * std::max(cvRound(shape.width * stretch / step), 1);
  batch.height = shape.height;
  batch.width = shape.width;
  std::vector<PageWords> words;
  for (const Crop& crop : crops) {
    cv::Mat pixels = resized(crop.pixels, shape);
    const bool mirrored = happens(augmentation.flip, random);
    if (mirrored) cv::flip(pixels, pixels, 1);
    scale_ink(pixels, 1 + random.uniform(-augmentation.contrast, augmentation.contrast));
    if (random.chance(augmentation.scan)) soil(pixels, random);
    erase_patches(pixels, augmentation.erase, random);
    batch.pixels.insert(batch.pixels.end(), pixels.data, pixels.data + pixels.total());
    add_targets(crop.sample, placement_of(crop.area, crop.frame, shape, mirrored), options, batch);
    words.push_back(crop.with_words ? words_in_frame(crop.sample, crop.frame, mirrored) : PageWords());
  }
  if (options.word_features > 0) batch.words = encode_words(words, options.word_features);
  return batch;
}

}  // namespace

std::deque<Batch> stretched_batches(Samples window, const LoaderOptions& options, Random& random,
                                    const std::stop_token& stop) {
  // Dealt out by height, so that the processes get batches of like size.
  std::vector<const Sample*> samples(window.begin(), window.end());
  std::ranges::stable_sort(samples, {}, &Sample::height);
  std::vector<Crop> crops;
  for (size_t i = options.rank; i < samples.size(); i += options.ranks) {
    if (stop.stop_requested()) return {};
    crops.push_back(read_crop(*samples[i], options, random));
  }
  const size_t first_wide = set_wide_crops_apart(crops, options);
  std::ranges::stable_sort(std::span(crops).first(first_wide), {}, &Crop::rank);
  std::ranges::stable_sort(std::span(crops).subspan(first_wide), {}, &Crop::rank);
  std::deque<Batch> batches;
  for (size_t first = 0; first < crops.size(); first += options.batch_size) {
    const std::span together = std::span(crops).subspan(first, options.batch_size);
    if (first >= first_wide && first_wide > 0) even_out_heights(together);
    batches.push_back(assemble(together, options, random));
  }
  return batches;
}

}  // namespace detr
