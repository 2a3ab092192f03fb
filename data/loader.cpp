#include "data/loader.h"

#include <algorithm>
#include <numeric>

#include "data/batching/batching.h"

namespace detr {
namespace {

// Enough for batches of like shape, and few enough to start at once. Colour images take ten times the memory.
constexpr int64_t kBatchesPerWindow = 24;
constexpr int64_t kMostGreyPerWindow = 512;
constexpr int64_t kMostColourPerWindow = 128;

enum Stream : uint8_t { kEpochOrder, kWindowChoices };

class WindowBuilder {
 public:
  WindowBuilder(const Dataset& dataset, LoaderOptions options)
      : samples_(dataset.samples), options_(std::move(options)) {}

  std::deque<Batch> build(int64_t index, const std::stop_token& stop) {
    const bool grey = std::holds_alternative<TextScaling>(options_.preprocessing);
    const int64_t most = std::min(std::ssize(samples_), grey ? kMostGreyPerWindow : kMostColourPerWindow);
    const int64_t size = options_.batch_size * std::clamp<int64_t>(most / options_.batch_size, 1, kBatchesPerWindow);
    std::vector<const Sample*> window(size);
    for (int64_t i = 0; i < size; ++i) window[i] = &sample_at((index * size) + i);

    Random random{options_.seed, kWindowChoices, static_cast<uint64_t>(index)};
    std::deque<Batch> batches = (grey ? stretched_batches : padded_batches)(window, options_, random, stop);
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

  std::span<const Sample> samples_;
  LoaderOptions options_;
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
