// Brings batches to a device. On a GPU the copy runs beside the steps before it.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <deque>

#include "data/batch.h"

namespace detr {

// The places of a batch's tensors in a list. kExtents is undefined if nothing is padded. The last three are
// WordTensors', and are undefined unless a batch has words and its targets are padded. The batch's `fields` follow.
enum BatchField : uint8_t {
  kImages,
  kExtents,
  kLabels,
  kBoxes,
  kCounts,
  kWordCorners,
  kWordIndices,
  kWordValues,
  kFirstOwnField
};

class Uploader {
 public:
  explicit Uploader(at::Device device);

  // The targets are padded to a multiple of `target_step`. Waits only if the device is several steps behind. On the
  // CPU the tensors are views of `batch`.
  std::vector<at::Tensor> upload(const Batch& batch, int64_t target_step);

 private:
  at::Device device_;
  std::optional<c10::Stream> copies_;
  std::deque<c10::Event> in_flight_;
};

}  // namespace detr
