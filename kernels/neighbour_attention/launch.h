#pragma once

#include <cstdint>

namespace detr::neighbour_attention_kernel {

inline constexpr int64_t kHeadWidth = 16;

struct Graph {
  int64_t heads, edges;
  const int64_t *from, *to;  // [edges], in the order of `from`
  const float* nodes;        // [nodes, 3, heads, kHeadWidth]: queries, keys and values
  const float* relations;    // [edges, 2, kHeadWidth]: what each edge adds to the key and to the value
  float* weights;            // [edges, heads]
};

// Both add to their results.
void forward_cpu(const Graph& graph, float* result);
void backward_cpu(const Graph& graph, const float* result, const float* result_grad, float* nodes_grad,
                  float* relations_grad);

}  // namespace detr::neighbour_attention_kernel
