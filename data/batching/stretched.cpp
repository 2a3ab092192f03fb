#include <algorithm>

#include "data/batching/batching.h"
#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/words/features.h"

namespace detr {
namespace {

// One cropped image, waiting for its batch's shape.
struct Crop {
  const Sample* sample;
  cv::Rect area;
  cv::Mat pixels;
  cv::Size2d scaled;  // its size at the model's text height
  double rank;
};

Crop read_crop(const Sample& sample, const LoaderOptions& options, Random& random) {
  const auto& scaling = std::get<TextScaling>(options.preprocessing);
  const cv::Mat page = read_image(sample, Colour::kGrey);
  const double scale = page_scale(page, scaling);
  const cv::Rect area = random_crop(sample, scale, std::get<GreyAugmentation>(options.augmentation), random);
  Crop crop{.sample = &sample, .area = area, .pixels = page(area), .scaled = cv::Size2d(area.size()) * scale};
  crop.rank = crop.scaled.height * random.uniform(0.9, 1.1);  // so that a table's companions vary

  // A window of full-size scans would not fit in memory.
  const cv::Size ample = input_size(crop.scaled, scaling) * 3;
  if (page.total() > static_cast<size_t>(ample.area())) {
    crop.pixels = resized(crop.pixels, {std::min(ample.width, area.width), std::min(ample.height, area.height)});
  }
  return crop;
}

WordBatch words_of(std::span<const Crop> crops, double dropped, int features, Random& random) {
  std::vector<PageWords> pages;
  for (const Crop& crop : crops) {
    const cv::Rect2d area = crop.area;
    const fs::path file = random.chance(dropped) ? fs::path() : words_file_of(crop.sample->path);
    pages.push_back(
        {is_file(file) ? read_words(file) : std::vector<Word>(), {area.x, area.y, area.width, area.height}});
  }
  return encode_words(pages, features);
}

Batch assemble(std::span<const Crop> crops, const LoaderOptions& options, Random& random) {
  const auto& augmentation = std::get<GreyAugmentation>(options.augmentation);
  Batch batch{.size = std::ssize(crops), .max_targets = 1};
  cv::Size2d mean;
  for (const Crop& crop : crops) {
    mean += crop.scaled / static_cast<double>(crops.size());
    batch.max_targets = std::max(batch.max_targets, std::ssize(crop.sample->objects));
  }
  mean.height *= random.uniform(augmentation.min_y_stretch, augmentation.max_y_stretch);
  const cv::Size shape = input_size(mean, std::get<TextScaling>(options.preprocessing));
  batch.height = shape.height;
  batch.width = shape.width;
  for (const Crop& crop : crops) {
    cv::Mat pixels = resized(crop.pixels, shape);
    scale_ink(pixels, 1 + random.uniform(-augmentation.contrast, augmentation.contrast));
    batch.pixels.insert(batch.pixels.end(), pixels.data, pixels.data + pixels.total());
    add_targets(*crop.sample, crop.area, /*mirrored=*/false, batch);
  }
  if (options.word_features > 0) batch.words = words_of(crops, augmentation.drop_words, options.word_features, random);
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
