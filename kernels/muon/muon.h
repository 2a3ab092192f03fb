// Muon (Jordan et al., 2024): a matrix steps along its momentum, made orthogonal so that no direction dominates.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Whether a parameter is a matrix [out, rest] in memory, of a shape that gains from Muon.
bool suits_muon(const at::Tensor& parameter);

// Of like contiguous matrices [count, rows, columns].
struct MuonTensors {
  at::Tensor values, momentum, gradients;
};

// Scalars. The gradients are multiplied by `gradient_scale`. With `go` 0 nothing changes, whatever they hold.
struct MuonScalars {
  at::Tensor rate, go, gradient_scale;
  double weight_decay;
};

// A step is about as large as AdamW's.
void muon_update(const MuonTensors& tensors, const MuonScalars& scalars);

}  // namespace detr
