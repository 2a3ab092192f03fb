#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "data/batch.h"
#include "data/data.h"
#include "data/dataset.h"
#include "data/options.h"

namespace detr {

class PageScales;

struct LoaderOptions {
  int batch_size;
  uint64_t seed;
  int workers;
  Preprocessing preprocessing;
  Augmentation augmentation;
  int word_features = 0;    // 0 reads no words
  int pad_to = 1;           // a padded batch's sides are multiples of this
  int64_t first_batch = 0;  // the stream starts as if so many had been taken
  // Each of several processes takes its own images of a batch that is `ranks` times as large.
  int rank = 0, ranks = 1;
  bool skips_bad_images = false;  // another of its window takes the place of one that cannot be read, with a warning
  Transform transform;
  int mask_stride = 0;  // the pixels to each side of a cell of the targets' masks; 0 gives none
  // The loader makes these three.
  std::vector<TargetField> fields;
  std::shared_ptr<PageScales> page_scales;
  std::map<int, int> mirrored_classes;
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
    std::vector<std::string> faults;
    std::exception_ptr failure;
  };

  void work(const std::stop_token& stop);

  const Dataset* dataset_;
  LoaderOptions options_;
  Window current_;
  int64_t to_drop_;
  std::set<std::string> reported_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<int64_t, Window> ready_;
  int64_t next_to_build_, next_to_use_;

  std::vector<std::jthread> workers_;  // last, so that they stop before the rest goes
};

}  // namespace detr
