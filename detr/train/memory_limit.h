// Keeps training going when a GPU runs out of memory.
#pragma once

#include <functional>
#include <limits>
#include <span>

#include "data/batch.h"

namespace detr {

class GraphCache;

// The images from `first` up to `last`, with their targets and words.
Batch slice_of(const Batch& batch, int64_t first, int64_t last);

class MemoryLimit {
 public:
  // One step on the batches as if they were one.
  using Step = std::function<void(std::span<const Batch>)>;

  explicit MemoryLimit(int processes) : processes_(processes) {}

  // Each time that `step` runs out of memory, this warns and calls it again: first without the `graphs`, which may be
  // null, and then on ever smaller pieces of the batches. Later batches that are as large are split at once.
  void step_within(std::span<const Batch> batches, GraphCache* graphs, const Step& step);

 private:
  [[nodiscard]] int64_t images_at_once(const Batch& batch) const;
  [[nodiscard]] std::vector<Batch> pieces_of(std::span<const Batch> batches) const;
  void halve(std::span<const Batch> batches);

  int processes_;
  int64_t most_pixels_ = std::numeric_limits<int64_t>::max();
};

}  // namespace detr
