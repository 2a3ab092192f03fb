// The layers of a decoder whose queries are boxes, and look only round themselves. Tokens are [B, N, width].
#pragma once

#include "detr/models/hybrid/options.h"
#include "detr/models/layers/dense.h"
#include "kernels/deformable_attention/deformable_attention.h"

namespace detr {

// With its residual and its norm. Positions are added to queries and keys, never to values.
class SelfAttention {
 public:
  SelfAttention(Scope layer, int64_t width, int64_t heads, Dropout dropout);

  // `groups` are AttentionOptions'.
  [[nodiscard]] at::Tensor operator()(const at::Tensor& tokens, const at::Tensor& positions,
                                      const at::Tensor& groups = {}) const;

 private:
  Scope layer_;
  Dropout dropout_;
  int64_t heads_;
  Dense query_, key_, value_, out_;
  TokenNorm norm_;
};

// Likewise.
class FeedForward {
 public:
  FeedForward(Scope layer, int64_t width, int64_t hidden, Dropout dropout, bool gelu = false);

  [[nodiscard]] at::Tensor operator()(const at::Tensor& tokens) const;

 private:
  Scope layer_;
  Dropout dropout_;
  bool gelu_;
  Perceptron layers_;
  TokenNorm norm_;
};

// The feature maps that a decoder reads.
struct Memory {
  Memory(const std::vector<at::Tensor>& maps, const std::vector<int64_t>& points);

  at::Tensor tokens;
  std::vector<SampledLevel> levels;
};

struct Queries {
  at::Tensor tokens;
  at::Tensor boxes;   // float32 [B, N, 4], with no gradient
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
  Scope scope_;
  double dropout_;
  SelfAttention attention_;
  BoxSampler sampler_;
  Dense value_, out_;
  TokenNorm norm_;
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

}  // namespace detr
