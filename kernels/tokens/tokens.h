// Small steps of the table model, each of which would be many of libtorch's operations on a CPU.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// [B, N, 3 * C] from tokens [B, N, C]: the one `reach` before each, itself, and the one `reach` after; 0 past the ends.
at::Tensor with_neighbours(const at::Tensor& tokens, int64_t reach);

// [B, rows, columns, 7 * C] from cells [B, rows, columns, C]: each cell; those above, below, left and right of it; and
// the means of its column and its row. A cell whose `real` [B, rows, columns, 1] is 0, and not 1, counts as none.
at::Tensor with_surroundings(const at::Tensor& cells, const at::Tensor& real);

// weights.bmm(values), where each row of the constant `weights` [B, zones, N] has few that are not 0.
at::Tensor zone_means(const at::Tensor& weights, const at::Tensor& values);

// Takes |position - expected| / reach off logits [B, E, Q, N], in place, where the positions are the centres of N equal
// parts of 0..1. Returns the index of each row's greatest. That, `expected` and `reach` are [B, E, Q, 1], or expand to
// it.
at::Tensor favour_nearby(const at::Tensor& logits, const at::Tensor& expected, const at::Tensor& reach);

// [B, E, Q]: the mean of `positions` [B, E, N] at `best` and on either side of it, by the softmax of those three
// logits.
at::Tensor mean_near_best(const at::Tensor& logits, const at::Tensor& best, const at::Tensor& positions);

}  // namespace detr
