// Muon (Jordan et al., 2024): a matrix steps along its momentum, made orthogonal so that no direction dominates.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Whether a parameter is a matrix [out, rest] in memory, of a shape that gains from Muon.
bool suits_muon(const at::Tensor& parameter);

// Of like matrices [count, rows, columns].
struct MuonTensors {
  at::Tensor values, momentum, gradients;
};

// `rate` and `go` are scalars; with `go` 0 and finite gradients nothing changes. A step is about as large as AdamW's.
void muon_update(const MuonTensors& tensors, const at::Tensor& rate, const at::Tensor& go, double weight_decay);

}  // namespace detr
