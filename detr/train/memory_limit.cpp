#include "detr/train/memory_limit.h"

#include <algorithm>

#include "base/messages.h"
#include "detr/train/graphs.h"
#include "kernels/sizes.h"

namespace detr {

Batch slice_of(const Batch& batch, int64_t first, int64_t last) {
  const auto part = [&]<typename T>(const std::vector<T>& values) {
    const int64_t each = std::ssize(values) / batch.size;
    return std::vector<T>(values.begin() + (first * each), values.begin() + (last * each));
  };
  const WordBatch& words = batch.words;
  Batch slice{.size = last - first,
              .height = batch.height,
              .width = batch.width,
              .max_targets = batch.max_targets,
              .pixels = part(batch.pixels),
              .labels = part(batch.labels),
              .boxes = part(batch.boxes),
              .counts = part(batch.counts),
              .words = {words.max_words, part(words.corners)},
              .extents = part(batch.extents),
              .comes_again = batch.comes_again};
  for (const TargetField& field : batch.fields)
    slice.fields.push_back({field.name, field.shape, part(field.numbers), part(field.bytes)});
  for (size_t i = 0; i < words.rows.size(); ++i) {
    if (words.rows[i] < first * words.max_words || words.rows[i] >= last * words.max_words) continue;
    slice.words.rows.push_back(words.rows[i] - (first * words.max_words));
    slice.words.columns.push_back(words.columns[i]);
    slice.words.values.push_back(words.values[i]);
  }
  return slice;
}

void MemoryLimit::step_within(std::span<const Batch> batches, GraphCache* graphs, const Step& step) {
  while (true) {
    try {
      if (std::ranges::all_of(batches, [&](const Batch& batch) { return images_at_once(batch) == batch.size; })) {
        step(batches);
      } else {
        step(pieces_of(batches));
      }
      return;
    } catch (const c10::OutOfMemoryError&) {
      // The others may have begun to sum this step's gradients, so it cannot be taken again.
      if (processes_ > 1) {
        throw InputError(
            "the GPU ran out of memory.\n"
            "Lower train.batch_size, and raise train.accumulate to keep as many images in a step.");
      }
      if (graphs != nullptr && graphs->drop()) {
        warn("the GPU ran out of memory, so the CUDA graphs are dropped, and steps run one operation at a time.");
      } else {
        halve(batches);
      }
    }
  }
}

int64_t MemoryLimit::images_at_once(const Batch& batch) const {
  const int64_t most = std::clamp<int64_t>(most_pixels_ / (batch.height * batch.width), 1, batch.size);
  return divide_up(batch.size, divide_up(batch.size, most));
}

std::vector<Batch> MemoryLimit::pieces_of(std::span<const Batch> batches) const {
  std::vector<Batch> pieces;
  for (const Batch& batch : batches) {
    const int64_t images = images_at_once(batch);
    for (int64_t first = 0; first < batch.size; first += images) {
      pieces.push_back(slice_of(batch, first, std::min(first + images, batch.size)));
    }
  }
  return pieces;
}

void MemoryLimit::halve(std::span<const Batch> batches) {
  const Batch& largest = *std::ranges::max_element(
      batches, {}, [&](const Batch& batch) { return images_at_once(batch) * batch.height * batch.width; });
  const int64_t images = images_at_once(largest);
  if (images == 1) {
    throw InputError(
        "the GPU ran out of memory on one image of {} x {} pixels.\nFree its memory, or lower the sizes under "
        "`preprocessing`.",
        largest.width, largest.height);
  }
  most_pixels_ = divide_up(images, 2) * largest.height * largest.width;
  warn("the GPU ran out of memory on {} images of {} x {} pixels, so a step now takes such a batch {} at a time.",
       images, largest.width, largest.height, images_at_once(largest));
}

}  // namespace detr
