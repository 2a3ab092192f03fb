#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <thread>

#include "data/batch.h"
#include "data/dataset.h"
#include "data/options.h"

namespace detr {

struct LoaderOptions {
  int batch_size;
  uint64_t seed;
  int workers;
  Preprocessing preprocessing;
  Augmentation augmentation;
  int word_features = 0;  // 0 reads no words
  int pad_to = 1;         // a padded batch's sides are multiples of this
};

// An endless stream of augmented training batches, epoch after shuffled epoch. It depends on the seed alone,
// not on the number of workers or their timing.
//
// A worker takes a window of consecutive images, and cuts it into batches of like shape. At most one window a
// worker waits in memory.
class Loader {
 public:
  // `dataset` must have a sample, and outlive the loader.
  Loader(const Dataset& dataset, const LoaderOptions& options);

  // Rethrows what reading an image threw.
  Batch next();

 private:
  struct Window {
    std::deque<Batch> batches;
    std::exception_ptr failure;
  };

  void work(const std::stop_token& stop);

  const Dataset* dataset_;
  LoaderOptions options_;
  Window current_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<int64_t, Window> ready_;
  int64_t next_to_build_ = 0, next_to_use_ = 0;

  std::vector<std::jthread> workers_;  // last, so that they stop before the rest goes
};

}  // namespace detr
