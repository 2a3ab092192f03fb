// The convolutional backbones: a stem, and four stages that each give a map.
#pragma once

#include "detr/models/layers/conv_norm.h"

namespace detr {

struct StagedBackbone final : BackboneModule {
  std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) override {
    std::vector<at::Tensor> maps;
    maps.reserve(stages.size());
    for (const MapLayer& stage : stages) maps.push_back(stage(maps.empty() ? stem(pixels) : maps.back()));
    return maps;
  }

  at::Tensor forward(const at::Tensor& pixels) override { return forward_scales(pixels).back(); }
  [[nodiscard]] int64_t channels() const override { return widths.back(); }
  [[nodiscard]] std::vector<int64_t> scale_channels() const override { return widths; }
  void fold_constants() override { fold_frozen_norms(*this); }
  [[nodiscard]] bool capturable() const override { return true; }

  MapLayer stem;
  std::vector<MapLayer> stages;
  std::vector<int64_t> widths;
};

// DETR's: its norms are frozen, and its stem and first stage never train. `dilation` keeps the last stage at a 16th.
std::shared_ptr<BackboneModule> make_resnet(std::string_view name, bool dilation);

struct ResNetVdOptions {
  int64_t stem_width;
  std::vector<int64_t> depths, widths;  // of the four stages
  bool bottleneck, freeze_norms;
  bool patch_stem = false;  // shrinks by 4 at once: on a CPU, a narrow network's usual stem costs a third of its step
};

// ResNet-vd (He et al., 2019): a stem of three small convolutions, and shortcuts that average before they project.
std::shared_ptr<BackboneModule> make_resnet_vd(const ResNetVdOptions& options);

struct HgNetOptions {
  std::vector<int64_t> stem_widths;                           // within the stem, and after it
  std::vector<int64_t> depths, widths, inner_widths, layers;  // of the four stages
  bool learned_affine, freeze_norms;
};

// HGNetV2, from PaddleClas: each block joins the maps of all its layers, and squeezes them.
std::shared_ptr<BackboneModule> make_hgnet(const HgNetOptions& options);

}  // namespace detr
