// RT-DETR's hybrid encoder: attention on the coarsest map alone, and then convolutions that fuse the scales, from
// coarse to fine and back.
#pragma once

#include "detr/models/hybrid/attention_layers.h"
#include "detr/models/layers/conv_norm.h"

namespace detr {

// What the architectures do differently.
struct EncoderParts {
  Activation lateral;
  std::function<MapLayer(Scope)> fusion;  // of two maps side by side
  std::function<MapLayer(Scope)> downsampling;
};

// A cross-stage partial block: half of the channels go through `depth` RepVGG blocks, and half go round them.
MapLayer cross_stage_block(Scope scope, int64_t in, int64_t hidden, int64_t out, int depth);

// The convolution and norm that change a map's width.
ConvNorm map_projection(Scope scope, int64_t in, int64_t out);

class HybridEncoder {
 public:
  // `channels` are those of the backbone's maps that it takes, from the finest.
  HybridEncoder(Scope network, const HybridOptions& options, const std::vector<int64_t>& channels,
                const EncoderParts& parts);

  [[nodiscard]] std::vector<at::Tensor> operator()(std::vector<at::Tensor> maps) const;

 private:
  std::vector<ConvNorm> projections_, laterals_;
  std::vector<std::pair<AttentionBlock, FeedForward>> layers_;
  std::vector<MapLayer> fusions_down_, downsamplings_, fusions_up_;
};

}  // namespace detr
