// ResNet with frozen batch norms, which are folded into the convolutions. The stem and first stage never train.
#pragma once

#include <optional>

#include "detr/custom.h"
#include "detr/models/layers/conv_relu.h"
#include "detr/models/layers/scope.h"

namespace detr {

class ResNet final : public BackboneModule {
 public:
  // `dilation` keeps the last stage at a 16th of the image.
  ResNet(std::string_view name, bool dilation);

  // Channels last, in the input's precision or autocast's.
  at::Tensor forward(const at::Tensor& pixels) override { return forward_scales(pixels).back(); }
  std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) override;

  [[nodiscard]] int64_t channels() const override { return blocks_.back().channels(); }
  [[nodiscard]] std::vector<int64_t> scale_channels() const override;

  void fold_constants() override;
  [[nodiscard]] bool capturable() const override { return true; }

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
    bool ends_stage = false;

    [[nodiscard]] int64_t channels() const { return path.back().weight.size(0); }
  };

  Scope body() { return Scope(*this) / 0 / "body"; }
  void add_block(Scope scope, int stage, bool bottleneck, ConvSteps first, int64_t dilation);

  ConvNorm stem_;
  std::vector<Block> blocks_;
};

}  // namespace detr
