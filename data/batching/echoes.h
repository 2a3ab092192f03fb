// Data echoing (Choi et al., 2019): each batch is shown several times, some way apart. What a frozen backbone has made
// of it then serves them all, and only a few hundred images need be kept, however large the data set is.
#pragma once

#include "data/batching/loader.h"

namespace detr {

// A Loader's batches, each augmentation.echoes times. Its first_batch counts the echoes too.
class EchoingLoader {
 public:
  EchoingLoader(const Dataset& dataset, LoaderOptions options);

  Batch next();

 private:
  // A round shows one new batch, and then an echo of those that were new `gap_`, 2 * `gap_`, ... rounds before.
  [[nodiscard]] int64_t batches_in_round() const;
  void advance();

  int64_t echoes_, gap_;
  int64_t round_ = 0, turn_ = 0;
  int64_t first_kept_ = 0;
  std::deque<Batch> kept_;
  std::unique_ptr<Loader> loader_;
};

}  // namespace detr
