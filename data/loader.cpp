#include "data/loader.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "data/images/image.h"
#include "data/images/prepare.h"
#include "data/words/features.h"

namespace detr {
namespace {

// Enough for batches of like height, and few enough to start at once.
constexpr int64_t kBatchesPerWindow = 24;
constexpr int64_t kMostImagesPerWindow = 512;

enum Stream : uint8_t { kEpochOrder, kWindowChoices };

// One cropped image, waiting for its batch's shape.
struct Crop {
  const Sample* sample;
  cv::Rect area;
  cv::Mat pixels;
  cv::Size2d scaled;  // its size at the model's text height
  double rank;
};

class WindowBuilder {
 public:
  WindowBuilder(const Dataset& dataset, const LoaderOptions& options)
      : samples_(dataset.samples),
        options_(options),
        images_per_window_(
            options.batch_size *
            std::clamp<int64_t>(std::min(std::ssize(samples_), kMostImagesPerWindow) / options.batch_size, 1,
                                kBatchesPerWindow)) {}

  std::deque<Batch> build(int64_t window, const std::stop_token& stop) {
    Random random{options_.seed, kWindowChoices, static_cast<uint64_t>(window)};
    std::vector<Crop> crops;
    for (int64_t i = 0; i < images_per_window_; ++i) {
      if (stop.stop_requested()) return {};
      crops.push_back(read_crop(sample_at((window * images_per_window_) + i), random));
    }
    std::ranges::stable_sort(crops, {}, &Crop::rank);
    std::deque<Batch> batches;
    for (size_t first = 0; first < crops.size(); first += options_.batch_size) {
      batches.push_back(assemble(std::span(crops).subspan(first, options_.batch_size), random));
    }
    random.shuffle(batches);
    return batches;
  }

 private:
  const Sample& sample_at(int64_t position) {
    const int64_t epoch = position / std::ssize(samples_);
    if (epoch != epoch_) {
      epoch_ = epoch;
      order_.resize(samples_.size());
      std::iota(order_.begin(), order_.end(), 0);
      Random{options_.seed, kEpochOrder, static_cast<uint64_t>(epoch)}.shuffle(order_);
    }
    return samples_[order_[position % std::ssize(samples_)]];
  }

  Crop read_crop(const Sample& sample, Random& random) const {
    const cv::Mat page = read_image(sample, Colour::kGrey);
    const double scale = page_scale(page, options_.preprocessing);
    const cv::Rect area = random_crop(sample, scale, options_.augmentation, random);
    Crop crop{.sample = &sample, .area = area, .pixels = page(area), .scaled = cv::Size2d(area.size()) * scale};
    crop.rank = crop.scaled.height * random.uniform(0.9, 1.1);  // so that a table's companions vary

    // A window of full-size scans would not fit in memory.
    const cv::Size ample = input_size(crop.scaled, options_.preprocessing) * 3;
    if (page.total() > static_cast<size_t>(ample.area())) {
      crop.pixels = resized(crop.pixels, {std::min(ample.width, area.width), std::min(ample.height, area.height)});
    }
    return crop;
  }

  Batch assemble(std::span<const Crop> crops, Random& random) const {
    const Augmentation& augmentation = options_.augmentation;
    Batch batch{.size = std::ssize(crops), .max_targets = 1};
    cv::Size2d mean;
    for (const Crop& crop : crops) {
      mean += crop.scaled / static_cast<double>(crops.size());
      batch.max_targets = std::max(batch.max_targets, std::ssize(crop.sample->objects));
    }
    mean.height *= random.uniform(augmentation.min_y_stretch, augmentation.max_y_stretch);
    const cv::Size shape = input_size(mean, options_.preprocessing);
    batch.height = shape.height;
    batch.width = shape.width;
    for (const Crop& crop : crops) {
      cv::Mat pixels = resized(crop.pixels, shape);
      scale_ink(pixels, 1 + random.uniform(-augmentation.contrast, augmentation.contrast));
      batch.pixels.insert(batch.pixels.end(), pixels.data, pixels.data + pixels.total());
      add_targets(crop, batch);
    }
    if (options_.word_features > 0) batch.words = words_of(crops, random);
    return batch;
  }

  WordBatch words_of(std::span<const Crop> crops, Random& random) const {
    std::vector<PageWords> pages;
    for (const Crop& crop : crops) {
      const cv::Rect2d area = crop.area;
      const fs::path file = words_file_of(crop.sample->path);
      const bool shown = !random.chance(options_.augmentation.drop_words) && is_file(file);
      pages.push_back({shown ? read_words(file) : std::vector<Word>(), {area.x, area.y, area.width, area.height}});
    }
    return encode_words(pages, options_.word_features);
  }

  static void add_targets(const Crop& crop, Batch& batch) {
    const cv::Rect2d area = crop.area;
    int64_t count = 0;
    for (const Object& object : crop.sample->objects) {
      if (object.crowd) continue;
      const Box& box = object.box;
      batch.labels.push_back(object.category);
      for (const double value :
           {(box.x + (box.w / 2) - area.x) / area.width, (box.y + (box.h / 2) - area.y) / area.height,
            box.w / area.width, box.h / area.height}) {
        batch.boxes.push_back(static_cast<float>(value));
      }
      ++count;
    }
    batch.counts.push_back(count);
    batch.labels.resize(batch.counts.size() * batch.max_targets);
    batch.boxes.resize(batch.labels.size() * 4);
  }

  std::span<const Sample> samples_;
  LoaderOptions options_;
  int64_t images_per_window_;
  int64_t epoch_ = -1;
  std::vector<uint32_t> order_;
};

}  // namespace

Loader::Loader(const Dataset& dataset, const LoaderOptions& options) : dataset_(&dataset), options_(options) {
  for (int i = 0; i < options.workers; ++i) workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

Batch Loader::next() {
  if (current_.batches.empty()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ready_.contains(next_to_use_); });
    current_ = std::move(ready_.extract(next_to_use_++).mapped());
    changed_.notify_all();
    if (current_.failure) std::rethrow_exception(current_.failure);
  }
  Batch batch = std::move(current_.batches.front());
  current_.batches.pop_front();
  return batch;
}

void Loader::work(const std::stop_token& stop) {
  WindowBuilder builder(*dataset_, options_);
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return next_to_build_ < next_to_use_ + options_.workers; };
  while (changed_.wait(lock, stop, has_room) && !stop.stop_requested()) {
    const int64_t index = next_to_build_++;
    lock.unlock();
    Window window;
    try {
      window.batches = builder.build(index, stop);
    } catch (...) {
      window.failure = std::current_exception();
    }
    lock.lock();
    ready_.emplace(index, std::move(window));
    changed_.notify_all();
  }
}

}  // namespace detr
