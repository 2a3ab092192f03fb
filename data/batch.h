#pragma once

#include <cstdint>
#include <vector>

#include "data/types.h"

namespace detr {

// Images of one shape with their padded targets, in plain memory.
struct Batch {
  int64_t size = 0, height = 0, width = 0, max_targets = 0;
  std::vector<uint8_t> pixels;  // [size, height, width] of grey; with extents, [size, height, width, 3] of RGB
  std::vector<int64_t> labels;  // [size, max_targets]
  std::vector<float> boxes;     // [size, max_targets, 4]: (cx, cy, w, h) in 0..1
  std::vector<int64_t> counts;  // [size]
  WordBatch words;
  std::vector<int64_t> extents;  // [size, 2]: the height and width of each padded image, which its boxes are shares of

  bool operator==(const Batch&) const = default;
};

}  // namespace detr
