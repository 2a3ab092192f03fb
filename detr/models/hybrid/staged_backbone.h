// What ResNet-vd and HGNetV2 share: stages of convolutions with batch norms, each of which gives a map.
#pragma once

#include "detr/models/layers/conv_norm.h"

namespace detr {

class StagedBackbone : public BackboneModule {
 public:
  std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) override = 0;

  at::Tensor forward(const at::Tensor& pixels) final { return forward_scales(pixels).back(); }
  [[nodiscard]] int64_t channels() const final { return widths_.back(); }
  [[nodiscard]] std::vector<int64_t> scale_channels() const final { return widths_; }
  void fold_constants() final { fold_frozen_norms(*this); }
  [[nodiscard]] bool capturable() const final { return true; }

 protected:
  StagedBackbone(std::vector<int64_t> widths, bool freeze_norms)
      : widths_(std::move(widths)), freeze_norms_(freeze_norms) {}

  [[nodiscard]] ConvNorm conv_norm(Scope scope, ConvShape shape, Activation activation = Activation::kRelu) const {
    return {scope, shape, activation, {"convolution", "normalization"}, freeze_norms_};
  }

 private:
  std::vector<int64_t> widths_;
  bool freeze_norms_;
};

}  // namespace detr
