#pragma once

#include <cstdint>
#include <vector>

#include "data/types.h"

namespace detr {

// One field of all the targets: [size, max_targets, shape...]. A mask has bytes, and any other kind numbers.
struct TargetField {
  std::string name;
  std::vector<int64_t> shape;
  std::vector<float> numbers;
  std::vector<uint8_t> bytes;

  bool operator==(const TargetField&) const = default;
};

// Images of one shape with their padded targets, in plain memory.
struct Batch {
  int64_t size = 0, height = 0, width = 0, max_targets = 0;
  std::vector<uint8_t> pixels;  // [size, height, width] of grey; with extents, [size, height, width, 3] of RGB
  std::vector<int64_t> labels;  // [size, max_targets]
  std::vector<float> boxes;     // [size, max_targets, 4]: (cx, cy, w, h) in 0..1
  std::vector<int64_t> counts;  // [size]
  WordBatch words;
  std::vector<int64_t> extents;  // [size, 2]: the height and width of each padded image, which its boxes are shares of
  std::vector<TargetField> fields;
  bool comes_again = true;  // false for the last of a batch's echoes

  bool operator==(const Batch&) const = default;
};

}  // namespace detr
