// Multi-head attention with dropout. With dropout, libtorch's CPU attention stores every weight, and draws a mask.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr {

struct AttentionOptions {
  int64_t heads;
  double dropout = 0;
  at::Tensor mask;  // [B, 1, 1, keys], added to the scores; or undefined. Each image must keep a key
  // float32 [rows], for self-attention: a row sees only its own group and group 0. Or undefined.
  at::Tensor groups;
};

// The tensors are [B, rows, heads * width], and the result is like `query`. float32 on the CPU runs the fused kernel,
// whose results do not depend on the number of threads; all else runs libtorch's, which is fused on a GPU.
at::Tensor attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                     const AttentionOptions& options);

at::Tensor attention_reference(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                               const AttentionOptions& options);

}  // namespace detr
