// What the kernel of the varifocal and box losses takes: pointers and sizes, no torch.
#pragma once

#include <cstdint>

namespace detr::quality_kernel {

// A binary cross-entropy towards IoU^power for a matched query and its class, and towards 0 for every other logit.
struct LabelLoss {
  float alpha, gamma;  // the others count for alpha * score^gamma
  float power;
  bool weighs_by_quality;  // a match counts for as much as its target, or else for 1
};

enum Term : uint8_t { kLabel, kL1, kGiou, kTerms };

// One image in one layer.
struct Problem {
  LabelLoss label;
  int64_t queries, classes, pairs;
  const float* logits;          // [queries, classes]
  const float* boxes;           // [queries, 4]
  const int64_t* query;         // [pairs], or -1; no query is there twice
  const int64_t* wanted_label;  // [pairs]
  const float* wanted_boxes;    // [pairs, 4]
};

// Writes kTerms sums.
void forward_cpu(const Problem& problem, float* sums);

// `factors` are the sums' gradients.
void backward_cpu(const Problem& problem, const float* factors, float* logits_grad, float* boxes_grad);

}  // namespace detr::quality_kernel
