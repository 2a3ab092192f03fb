// What a page's words add to the row and column tokens that their boxes cover.
#pragma once

#include "detr/models/axial/line_layers.h"
#include "detr/network.h"
#include "kernels/linear_max/linear_max.h"
#include "kernels/sparse_linear/module.h"

namespace detr {

struct WordTokens {
  at::Tensor rows, columns;  // [B, N, width]: 0 for a token that no word covers
};

class WordEncoder {
 public:
  WordEncoder(Scope scope, int64_t features, int64_t width)
      : text_(scope.child("text", std::make_shared<SparseLinearImpl>(features, kTextWidth))),
        rows_(scope / "rows", kTextWidth + 4, width),
        columns_(scope / "columns", kTextWidth + 4, width) {}

  WordTokens operator()(const WordTensors& words, int64_t rows, int64_t columns) const {
    const int64_t batch = words.corners.size(0);
    const int64_t count = words.corners.size(1);
    const at::Tensor features =
        at::_sparse_coo_tensor_unsafe(words.indices, words.values, {batch * count, text_->weight.size(0)},
                                      words.values.options().layout(at::kSparse));
    const at::Tensor corners = words.corners.unsqueeze(1);
    const at::Tensor points = at::cat({text_->forward(features).view({batch, 1, count, -1}), corners}, -1);
    return {linear_max(points, rows_.weight, rows_.bias, covered(corners.select(-1, 1), corners.select(-1, 3), rows)),
            linear_max(points, columns_.weight, columns_.bias,
                       covered(corners.select(-1, 0), corners.select(-1, 2), columns))};
  }

 private:
  static constexpr int64_t kTextWidth = 28;

  // [B, tokens, words] from [B, 1, words]: whether the word reaches over the token's centre.
  static at::Tensor covered(const at::Tensor& from, const at::Tensor& to, int64_t tokens) {
    const at::Tensor centre = centres(tokens, from).unsqueeze(1);
    return from.contiguous().le(centre).logical_and_(to.contiguous().gt(centre));
  }

  std::shared_ptr<SparseLinearImpl> text_;
  Dense rows_, columns_;
};

}  // namespace detr
