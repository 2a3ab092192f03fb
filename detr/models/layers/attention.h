// What transformers are made of. Tokens are [B, N, width].
#pragma once

#include "detr/models/layers/dense.h"
#include "detr/models/layers/dropout.h"
#include "kernels/attention/attention.h"

namespace detr {

struct Attention {
  // `options` need no heads.
  [[nodiscard]] at::Tensor operator()(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values,
                                      AttentionOptions options = {}) const;

  std::vector<Dense> in;  // of the queries, the keys and the values; or one that holds all three
  Dense out;
  int64_t heads;
};

// The way round a block: its norm, its dropout, and the sum. The stream stays float32.
struct Residual {
  Residual(Scope norm_scope, int64_t width, Dropout shares, bool is_norm_first = false)
      : scope(norm_scope), norm(norm_scope, width), dropout(shares), norm_first(is_norm_first) {}

  [[nodiscard]] at::Tensor enter(const at::Tensor& stream) const;
  [[nodiscard]] at::Tensor leave(const at::Tensor& stream, const at::Tensor& change) const;
  [[nodiscard]] double inner_dropout() const { return scope.in_training(dropout.inner); }

  Scope scope;
  TokenNorm norm;
  Dropout dropout;
  bool norm_first;
};

// Without keys and values, the stream attends to itself. The other two are AttentionOptions'.
struct Attended {
  at::Tensor keys, values, mask, groups;
};

// Positions are added to the stream's queries and keys, never to its values.
struct AttentionBlock {
  [[nodiscard]] at::Tensor operator()(const at::Tensor& stream, const at::Tensor& positions,
                                      const Attended& attended = {}) const;

  Attention attention;
  Residual residual;
};

struct FeedForward {
  [[nodiscard]] at::Tensor operator()(const at::Tensor& stream) const {
    return residual.leave(stream, perceptron(residual.enter(stream), residual.inner_dropout()));
  }

  Perceptron perceptron;
  Residual residual;
};

}  // namespace detr
