// Where a model's operations are too small to share well, a CPU's threads take a part of the batch each.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <atomic>

namespace detr {

struct BatchParts {
  int64_t count;
  int threads_each;
};

// A part has a batch norm's statistics of its own, and so needs two images. Threads that are too many for that form
// groups.
inline BatchParts parts_for(int64_t images, int threads) {
  const int64_t count = std::clamp<int64_t>(images / 2, 1, threads);
  return {count, threads / static_cast<int>(count)};
}

inline std::vector<at::Tensor> rows_of_each(std::vector<at::Tensor> fields, int64_t first, int64_t last) {
  for (at::Tensor& field : fields) {
    if (field.defined()) field = field.slice(0, first, last);
  }
  return fields;
}

// Lets the parts through one at a time, in their order. One that ends without having waited still passes the turn on.
class PartsTurn {
 public:
  // With a null `next` there is no order to keep.
  PartsTurn(std::atomic<int64_t>* next, int64_t part) : next_(next), part_(part) {}
  ~PartsTurn() {
    if (next_ == nullptr) return;
    wait();
    ++*next_;
    next_->notify_all();
  }
  PartsTurn(const PartsTurn&) = delete;
  PartsTurn& operator=(const PartsTurn&) = delete;

  void wait() const {
    if (next_ == nullptr) return;
    for (int64_t now = *next_; now != part_; now = *next_) next_->wait(now);
  }

 private:
  std::atomic<int64_t>* next_;
  int64_t part_;
};

}  // namespace detr
