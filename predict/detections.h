// From a network's outputs to detections, whatever ran it.
#pragma once

#include <span>

#include "predict/card.h"

namespace detr {

// A box is (cx, cy, w, h), as shares of an image of `width` x `height` pixels. One that has no area is left out.
void add_detection(std::vector<Detection>& found, std::span<const float, 4> box, double score, int category,
                   const Card& card, int width, int height);

// One of Card::fields, for one image: a number for each query, or the logits [Q, rows, columns] of their masks.
struct FieldValues {
  std::span<const float> values;
  int64_t rows = 1, columns = 1;
};

// Where the logits, enlarged bilinearly to an image of that size, are above 0.
Mask mask_of_logits(const FieldValues& logits, int width, int height);

// Of one image's logits [Q, C] and boxes [Q, 4], best first. With softmax, each query's best class, as DETR does;
// otherwise the best pairs of query and class.
std::vector<Detection> detections_of(std::span<const float> logits, std::span<const float> boxes, const Card& card,
                                     int width, int height, std::span<const FieldValues> fields = {});

}  // namespace detr
