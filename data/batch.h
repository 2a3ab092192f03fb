#pragma once

#include <cstdint>
#include <vector>

namespace detr {

// Images of one shape with their padded targets, in plain memory.
struct Batch {
  int64_t size = 0, height = 0, width = 0, max_targets = 0;
  std::vector<uint8_t> pixels;  // [size, height, width], grey
  std::vector<int64_t> labels;  // [size, max_targets]
  std::vector<float> boxes;     // [size, max_targets, 4]: (cx, cy, w, h) in 0..1
  std::vector<int64_t> counts;  // [size]

  bool operator==(const Batch&) const = default;
};

}  // namespace detr
