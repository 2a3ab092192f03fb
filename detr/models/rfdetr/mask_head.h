// RF-DETR's masks: the projector's map is enlarged, and refined once for each layer of the decoder.
#pragma once

#include "detr/models/layers/dense.h"

namespace detr {

struct MaskHeadOptions {
  int feed_forward;
  int shrink;  // the image's pixels to each side of a mask's
};

// With the names of Roboflow's files.
class RfMaskHead {
 public:
  RfMaskHead(Scope scope, const MaskHeadOptions& options, int64_t width, int layers);

  // What the proposals' masks are taken from.
  [[nodiscard]] at::Tensor enlarged(const at::Tensor& map, const at::Tensor& pixels) const;

  // What that layer's are taken from, given the map of the one before.
  [[nodiscard]] at::Tensor refined(const at::Tensor& map, size_t layer) const;

  // As kMaskQueries. The layers' maps have a last projection, which costs less on the queries' side.
  [[nodiscard]] at::Tensor queries(const at::Tensor& tokens, bool of_layer) const;

 private:
  struct Block {
    at::Tensor filters, bias;
    TokenNorm norm;
    Dense mix;
  };

  int64_t shrink_;
  std::vector<Block> blocks_;
  Dense map_projection_;  // a convolution's
  TokenNorm norm_;
  Perceptron perceptron_;
  Dense projection_;
  at::Tensor bias_;
};

}  // namespace detr
