// The layers of a decoder whose queries are boxes, and look only round themselves. Tokens are [B, N, width].
#pragma once

#include "detr/models/hybrid/options.h"
#include "detr/models/layers/attention.h"
#include "kernels/deformable_attention/deformable_attention.h"

namespace detr {

// With the names of transformers' files, and the norm last.
AttentionBlock self_attention_block(Scope layer, int64_t width, int64_t heads, Dropout dropout);
FeedForward feed_forward_block(Scope layer, int64_t width, int64_t hidden, Dropout dropout, bool gelu = false);

// The feature maps that a decoder reads.
struct Memory {
  Memory(const std::vector<at::Tensor>& maps, const std::vector<int64_t>& points);

  at::Tensor tokens;
  std::vector<SampledLevel> levels;
};

struct Queries {
  at::Tensor tokens;  // [B, N, width]; or [B * G, N / G, width], and then each G-th of them attends only to itself
  at::Tensor boxes;   // float32 [B, N, 4]
  at::Tensor groups;  // as in AttentionOptions
};

// Chooses points in and round each query's box, and gives the weighted sum of the values there.
class BoxSampler {
 public:
  BoxSampler(Scope scope, const DecoderOptions& options);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& queries, const at::Tensor& boxes, const at::Tensor& values,
                                      const std::vector<SampledLevel>& levels) const;

 private:
  DecoderOptions options_;
  Dense offsets_, weights_;
};

// Deformable DETR's, which is RT-DETR's.
class DeformableLayer {
 public:
  DeformableLayer(Scope scope, const DecoderOptions& options);

  [[nodiscard]] at::Tensor operator()(const Queries& queries, const at::Tensor& positions, const Memory& memory) const;

 private:
  AttentionBlock attention_;
  BoxSampler sampler_;
  Dense value_, out_;
  Residual residual_;
  FeedForward feed_forward_;
};

// The inverse of a sigmoid, which is finite at 0 and 1.
at::Tensor logits_of_shares(const at::Tensor& shares);

// [B, K, C]: the rows `chosen` [B, K] of `tokens`.
inline at::Tensor chosen_rows(const at::Tensor& tokens, const at::Tensor& chosen) {
  return tokens.gather(1, chosen.unsqueeze(2).expand({-1, -1, tokens.size(2)}));
}

// [H * W, 4]: a square of that side at each of a map's tokens.
at::Tensor anchor_boxes(int64_t height, int64_t width, double side, at::Device device);

// bool [N, 1]: those that propose nothing.
inline at::Tensor anchors_at_edge(const at::Tensor& anchors) {
  constexpr double kEdge = 0.01;
  return ~(anchors.gt(kEdge) & anchors.lt(1 - kEdge)).all(1, /*keepdim=*/true);
}

}  // namespace detr
