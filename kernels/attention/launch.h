// What the attention kernel takes: pointers and sizes, no torch.
#pragma once

#include "kernels/dropout.h"

namespace detr::attention_kernel {

// [batch, rows, heads * width], whose last stride is 1.
struct Matrix {
  float* values;
  int64_t batch_stride, row_stride;
};

struct Attention {
  int64_t heads, width, queries, keys;
  Matrix query, key, value, result;
  const float* mask;  // [batch, keys], added to the scores; or null
  float* log_sums;    // [batch, heads, queries]: forward writes them, and backward recomputes the weights from them
  HashedDropout dropout;
  const float* groups;  // [queries], as in AttentionOptions; or null
  Matrix result_grad, query_grad, key_grad, value_grad;
};

// Each handles one head of one image: `task` is image * heads + head.
void forward_cpu(const Attention& attention, int64_t task);
void backward_cpu(const Attention& attention, int64_t task);

}  // namespace detr::attention_kernel
