// Public API.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace detr {

// A feature map, and how many points each head of each query samples from it.
struct SampledLevel {
  int64_t height, width, points;
};

// Multi-scale deformable attention (Zhu et al., 2021): each query's weighted sum of bilinear samples.
//
//   value      [B, tokens, heads, channels]: the levels' maps, row by row, one after another
//   locations  [B, Q, heads, points, 2]: x and y as shares of a map, with the first level's points first
//   weights    [B, Q, heads, points]
//
// The result is [B, Q, heads * channels], of the value's type. Outside a map the value is 0. Up to 8 levels run the
// fused kernel, which computes in float32; float64 runs the ATen twin. The backward pass cannot be differentiated
// again. On the CPU, results do not depend on the number of threads. A wrong shape throws c10::ValueError.
at::Tensor deformable_attention(const at::Tensor& value, const at::Tensor& locations, const at::Tensor& weights,
                                const std::vector<SampledLevel>& levels);

// The gradients of its three tensors, for a caller that keeps the graph itself.
std::vector<at::Tensor> deformable_attention_backward(const at::Tensor& result_grad, const at::Tensor& value,
                                                      const at::Tensor& locations, const at::Tensor& weights,
                                                      const std::vector<SampledLevel>& levels);

// deformable_attention from grid_sample.
at::Tensor deformable_attention_reference(const at::Tensor& value, const at::Tensor& locations,
                                          const at::Tensor& weights, const std::vector<SampledLevel>& levels);

}  // namespace detr
