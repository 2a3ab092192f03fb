// From an image to one token for each row and column of it, and the maps that they were read from.
#pragma once

#include "detr/models/axial/options.h"
#include "detr/models/layers/scope.h"
#include "detr/network.h"

namespace detr {

struct Encoding {
  at::Tensor rows;     // [B, H / 4, width]
  at::Tensor columns;  // [B, W / 4, width]
  at::Tensor fine;     // [B, H / 4, W / 4, stem channels]
  at::Tensor tall;     // [B, H / 4, W / 16, branch channels]
  at::Tensor wide;     // [B, W / 4, H / 16, branch channels]
};

// From ink [B, 1, H, W]: 0 for white paper, 1 for black. Only the convolutions run in `precision`.
using AxialEncoder = std::function<Encoding(const at::Tensor& ink, const WordTensors& words, at::ScalarType precision)>;

AxialEncoder make_axial_encoder(Scope scope, const AxialOptions& options);

}  // namespace detr
