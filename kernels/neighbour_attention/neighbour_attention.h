#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

// Each node of a graph attends to its neighbours, without a copy of their keys and values for each edge.
//
//   nodes      [N, 3 * heads * 16]: queries, keys and values
//   relations  [E, 32]: what an edge adds to the key and to the value of each head
//   from, to   int64 [E], below N and in the order of `from`
//   result     [N, heads * 16]
at::Tensor neighbour_attention(const at::Tensor& nodes, const at::Tensor& relations, const at::Tensor& from,
                               const at::Tensor& to);

}  // namespace detr
