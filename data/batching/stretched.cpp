#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "data/batching/batching.h"
#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/images/rearrange.h"
#include "data/images/scan.h"
#include "data/words/features.h"

namespace detr {
namespace {

// In pixels at the model's text height.
constexpr double kMostPadding = 50;

// For CUDA graphs, each of which has one shape.
constexpr int kFewWidthsStep = 64;

// One cropped image, waiting for its batch's shape.
struct Crop {
  Sample sample;  // as augmented
  bool with_words;
  cv::Rect area;
  cv::Mat pixels;
  cv::Size2d scaled;  // its size at the model's text height
  double rank;
};

void rearrange(cv::Mat& page, Sample& sample, const Augmentation& augmentation, Random& random) {
  if (random.chance(augmentation.shuffle_rows)) shuffle_rows(page, sample.objects, random);
  if (augmentation.warp_columns > 0) warp_columns(page, sample.objects, augmentation.warp_columns, random);
  sample.width = page.cols;
}

void add_white_margin(Crop& crop, double scale, Random& random) {
  const double usual = random.uniform(0, kMostPadding / scale);
  const auto side = [&] { return cvRound(usual * random.uniform(0.7, 1)); };
  const cv::Point before{side(), side()};
  const cv::Point after{side(), side()};
  cv::Mat padded;
  cv::copyMakeBorder(crop.pixels, padded, before.y, after.y, before.x, after.x,
                     cv::BORDER_CONSTANT | cv::BORDER_ISOLATED, 255);
  crop.pixels = padded;
  crop.area = {crop.area.tl() - before, crop.area.br() + after};
}

Crop read_crop(const Sample& sample, const LoaderOptions& options, Random& random) {
  const auto& scaling = std::get<TextScaling>(options.preprocessing);
  const auto& augmentation = options.augmentation;
  cv::Mat page = read_image(sample, Colour::kGrey);
  const double scale = page_scale(page, scaling);
  Crop crop{.sample = sample, .with_words = options.word_features > 0 && !random.chance(augmentation.drop_words)};
  if (!crop.with_words) rearrange(page, crop.sample, augmentation, random);  // words would be left behind
  crop.area = random_crop(crop.sample, scale, augmentation, random);
  crop.pixels = page(crop.area);
  if (random.chance(augmentation.pad)) add_white_margin(crop, scale, random);
  if (random.chance(augmentation.scan)) crop.pixels = coarsened(crop.pixels, scale, random);
  crop.scaled = cv::Size2d(crop.area.size()) * scale;
  crop.rank = crop.scaled.height * random.uniform(0.9, 1.1);  // so that a table's companions vary

  // A window of full-size scans would not fit in memory.
  const cv::Size ample = input_size(crop.scaled, scaling) * 3;
  if (page.total() > static_cast<size_t>(ample.area())) {
    crop.pixels =
        resized(crop.pixels, {std::min(ample.width, crop.pixels.cols), std::min(ample.height, crop.pixels.rows)});
  }
  return crop;
}

WordBatch words_of(std::span<const Crop> crops, int features) {
  std::vector<PageWords> pages;
  for (const Crop& crop : crops) {
    const cv::Rect2d area = crop.area;
    const fs::path file = crop.with_words ? words_file_of(crop.sample.path) : fs::path();
    pages.push_back(
        {is_file(file) ? read_words(file) : std::vector<Word>(), {area.x, area.y, area.width, area.height}});
  }
  return encode_words(pages, features);
}

Batch assemble(std::span<const Crop> crops, const LoaderOptions& options, Random& random) {
  const auto& augmentation = options.augmentation;
  Batch batch{.size = std::ssize(crops), .max_targets = 1};
  cv::Size2d mean;
  for (const Crop& crop : crops) {
    mean += crop.scaled / static_cast<double>(crops.size());
    batch.max_targets = std::max(batch.max_targets, std::ssize(crop.sample.objects));
  }
  mean.height *= random.uniform(augmentation.min_y_stretch, augmentation.max_y_stretch);
  cv::Size shape = input_size(mean, std::get<TextScaling>(options.preprocessing));
  // After the limits, since most tables are at the least width.
  const double stretch = std::pow(1 + augmentation.x_stretch, random.uniform(-1, 1));
  const int step = options.pad_to > 1 && stretch != 1 ? kFewWidthsStep : kInputStep;
  shape.width = step * std::max(cvRound(shape.width * stretch / step), 1);
  batch.height = shape.height;
  batch.width = shape.width;
  for (const Crop& crop : crops) {
    cv::Mat pixels = resized(crop.pixels, shape);
    scale_ink(pixels, 1 + random.uniform(-augmentation.contrast, augmentation.contrast));
    if (random.chance(augmentation.scan)) soil(pixels, random);
    batch.pixels.insert(batch.pixels.end(), pixels.data, pixels.data + pixels.total());
    add_targets(crop.sample, crop.area, /*mirrored=*/false, batch);
  }
  if (options.word_features > 0) batch.words = words_of(crops, options.word_features);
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
  std::ranges::stable_sort(crops, {}, &Crop::rank);
  std::deque<Batch> batches;
  for (size_t first = 0; first < crops.size(); first += options.batch_size) {
    batches.push_back(assemble(std::span(crops).subspan(first, options.batch_size), options, random));
  }
  return batches;
}

}  // namespace detr
