// The grid that a decoder's boxes make: where their edges cut each axis.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// The bands between an axis's cuts, in order. Each image's real bands come first.
struct Bands {
  at::Tensor from, to;  // [B, N], in 0..1
  at::Tensor real;      // [B, N] bool
};

// From the scores, centres and sizes [B, tokens] of one axis's queries. Edges that nearly agree make one cut. N is at
// least 2. It is the most that any image has, or with `fixed_shapes` the most that so many tokens can give.
Bands find_bands(const at::Tensor& scores, const at::Tensor& centres, const at::Tensor& sizes, bool fixed_shapes);

}  // namespace detr
