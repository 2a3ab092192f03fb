#include "data/batching/loader.h"

#include <algorithm>
#include <numeric>

#include "base/messages.h"
#include "data/annotations/adopt.h"
#include "data/batching/batching.h"
#include "data/batching/mirroring.h"
#include "data/batching/page_scales.h"
#include "data/batching/photographs.h"
#include "data/images/image.h"

namespace detr {
namespace {

// Enough for batches of like shape, and few enough to start at once. Colour images take ten times the memory.
constexpr int64_t kBatchesPerWindow = 24;
constexpr int64_t kMostGreyPerWindow = 512;
constexpr int64_t kMostColourPerWindow = 128;

enum Stream : uint8_t { kEpochOrder, kWindowChoices, kBatchOrder, kTransforms, kPhotographs };

int64_t batches_per_window(const Dataset& dataset, const LoaderOptions& options) {
  const bool grey = std::holds_alternative<TextScaling>(options.preprocessing) && !options.transform;
  const int64_t most =
      std::min(std::ssize(dataset.samples) / options.ranks, grey ? kMostGreyPerWindow : kMostColourPerWindow);
  return std::clamp<int64_t>(most / options.batch_size, 1, kBatchesPerWindow);
}

// Returns why. Replaces none if most cannot be read: then it is the disk that has failed.
std::vector<std::string> replace_bad_images(std::vector<const Sample*>& window) {
  std::vector<const Sample*> good;
  std::vector<size_t> bad;
  std::vector<std::string> faults;
  for (size_t i = 0; i < window.size(); ++i) {
    try {
      read_image(*window[i], Colour::kGrey);
      good.push_back(window[i]);
    } catch (const InputError& error) {
      bad.push_back(i);
      faults.emplace_back(error.what());
    }
  }
  if (bad.size() > good.size()) return {};
  for (size_t i = 0; i < bad.size(); ++i) window[bad[i]] = good[i];
  return faults;
}

class WindowBuilder {
 public:
  WindowBuilder(const Dataset& dataset, const LoaderOptions& options)
      : samples_(dataset.samples),
        classes_(dataset.categories.size()),
        options_(options),
        size_(batches_per_window(dataset, options) * options.batch_size * options.ranks) {}

  std::deque<Batch> build(int64_t index, const std::stop_token& stop, std::vector<std::string>& faults) {
    std::vector<const Sample*> window(size_);
    for (int64_t i = 0; i < size_; ++i) window[i] = &sample_at((index * size_) + i);
    try {
      return batches_of(window, index, stop);
    } catch (const InputError&) {
      if (options_.skips_bad_images) faults = replace_bad_images(window);
      if (faults.empty()) throw;
    }
    return batches_of(window, index, stop);
  }

 private:
  [[nodiscard]] std::deque<Batch> batches_of(std::vector<const Sample*> window, uint64_t index,
                                             const std::stop_token& stop) const {
    LoaderOptions options = options_;
    std::vector<Sample> changed;
    if (options.transform) {
      // Shapes are not known beforehand, so each process takes its share first.
      for (size_t i = options.rank; i < window.size(); i += options.ranks) {
        const int seed = Random{options.seed, kTransforms, index, i}.integer(0, 1 << 30);
        changed.push_back(transformed(*window[i], classes_, options.transform, seed));
      }
      window.clear();
      for (const Sample& sample : changed) window.push_back(&sample);
      options.rank = 0;
      options.ranks = 1;
    }
    std::vector<Sample> photographs;
    if (changes_photographs(options.augmentation)) {
      Random random{options.seed, kPhotographs, index};
      for (const Sample* sample : window)
        photographs.push_back(as_changed_photograph(*sample, window, options.augmentation, random));
      std::ranges::transform(photographs, window.begin(), [](const Sample& sample) { return &sample; });
    }
    const bool grey = std::holds_alternative<TextScaling>(options_.preprocessing);
    Random random{options_.seed, kWindowChoices, index};
    std::deque<Batch> batches = (grey ? stretched_batches : padded_batches)(window, options, random, stop);
    // The same in every process, so that none waits for another's taller batch.
    Random{options_.seed, kBatchOrder, index}.shuffle(batches);
    return batches;
  }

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

  std::span<const Sample> samples_;
  size_t classes_;
  LoaderOptions options_;
  int64_t size_;
  int64_t epoch_ = -1;
  std::vector<uint32_t> order_;
};

}  // namespace

Loader::Loader(const Dataset& dataset, const LoaderOptions& options)
    : dataset_(&dataset),
      options_(options),
      to_drop_(options.first_batch % batches_per_window(dataset, options)),
      next_to_build_(options.first_batch / batches_per_window(dataset, options)),
      next_to_use_(next_to_build_) {
  options_.fields = fields_of_targets(dataset);
  options_.page_scales = std::make_shared<PageScales>(dataset.samples);
  options_.mirrored_classes = mirrored_classes(dataset.categories);
  for (int i = 0; i < options.workers; ++i) workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

Batch Loader::next() {
  if (current_.batches.empty()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ready_.contains(next_to_use_); });
    current_ = std::move(ready_.extract(next_to_use_++).mapped());
    changed_.notify_all();
    if (current_.failure) std::rethrow_exception(current_.failure);
    current_.batches.erase(current_.batches.begin(), current_.batches.begin() + std::exchange(to_drop_, 0));
    for (const std::string& fault : current_.faults) {
      if (reported_.insert(fault).second) print_message("warning: ", fault + "\nTraining goes on without it.");
    }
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
      window.batches = builder.build(index, stop, window.faults);
    } catch (...) {
      window.failure = std::current_exception();
    }
    lock.lock();
    ready_.emplace(index, std::move(window));
    changed_.notify_all();
  }
}

}  // namespace detr
