// What a page's words add to the row and column tokens that their boxes cover.
#pragma once

#include "detr/models/layers/layers.h"
#include "detr/network.h"
#include "kernels/linear_max/module.h"
#include "kernels/sparse_linear/module.h"

namespace detr {

struct WordTokens {
  at::Tensor rows, columns;  // [B, N, width]: 0 for a token that no word covers
};

class WordEncoderImpl : public nn::Module {
 public:
  WordEncoderImpl(int64_t features, int64_t width)
      : text_(register_module("text", SparseLinear(features, kTextWidth))),
        rows_(register_module("rows", LinearMax(kTextWidth + 4, width))),
        columns_(register_module("columns", LinearMax(kTextWidth + 4, width))) {}

  WordTokens forward(const WordTensors& words, int64_t rows, int64_t columns) {
    const int64_t batch = words.corners.size(0);
    const int64_t count = words.corners.size(1);
    const at::Tensor features =
        at::_sparse_coo_tensor_unsafe(words.indices, words.values, {batch * count, text_->weight.size(0)},
                                      words.values.options().layout(at::kSparse));
    const at::Tensor corners = words.corners.unsqueeze(1);
    const at::Tensor points = at::cat({text_(features).view({batch, 1, count, -1}), corners}, -1);
    return {rows_(points, covered(corners.select(-1, 1), corners.select(-1, 3), rows)),
            columns_(points, covered(corners.select(-1, 0), corners.select(-1, 2), columns))};
  }

 private:
  static constexpr int64_t kTextWidth = 28;

  // [B, tokens, words] from [B, 1, words]: whether the word reaches over the token's centre.
  static at::Tensor covered(const at::Tensor& from, const at::Tensor& to, int64_t tokens) {
    const at::Tensor centre = centres(tokens, from).unsqueeze(1);
    return from.contiguous().le(centre).logical_and_(to.contiguous().gt(centre));
  }

  SparseLinear text_;
  LinearMax rows_, columns_;
};
TORCH_MODULE(WordEncoder);

}  // namespace detr
