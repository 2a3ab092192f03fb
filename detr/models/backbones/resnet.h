// ResNet with frozen batch norms, which are folded into the convolutions. The stem and first stage never train.
#pragma once

#include <optional>

#include "detr/models/layers/conv_relu.h"
#include "detr/models/layers/scope.h"

namespace detr {

class ResNet {
 public:
  // `dilation` keeps the last stage at a 16th of the image.
  ResNet(Scope scope, const std::string& name, bool dilation);

  void fold_constants();

  // Channels last, in the input's precision.
  [[nodiscard]] at::Tensor forward(const at::Tensor& images) const;
  [[nodiscard]] int64_t channels() const { return blocks_.back().path.back().weight.size(0); }

 private:
  struct ConvNorm {
    ConvNorm(Scope conv, Scope norm, std::array<int64_t, 3> in_out_kernel, ConvSteps chosen, bool trains);
    void fold();
    [[nodiscard]] at::Tensor folded_weight(at::ScalarType type) const;

    ConvSteps steps;
    at::Tensor weight, gain, bias, mean, variance;
    at::Tensor scale, shift;  // what the norm comes to
  };

  struct Block {
    std::vector<ConvNorm> path;
    std::optional<ConvNorm> shortcut;
  };

  void add_block(Scope scope, int stage, bool bottleneck, ConvSteps first, int64_t dilation);

  ConvNorm stem_;
  std::vector<Block> blocks_;
};

}  // namespace detr
