// A convolution, a batch norm and an activation. Maps are [B, C, H, W] with contiguous channels, in autocast's
// precision.
#pragma once

#include "detr/custom.h"
#include "detr/models/layers/scope.h"
#include "kernels/norm_relu/activation.h"

namespace detr {

// A kernel of 2 is padded by one pixel at the right and the bottom.
struct ConvShape {
  int64_t in, out, kernel = 1, stride = 1;
  bool depthwise = false;
  int64_t dilation = 1, padding = dilation * (kernel - 1) / 2, stride_across = stride;
};

// How filters are first drawn: uniform with a variance of 1 over the fan-in, as nn::Conv2d's, or as torchvision's.
enum class FirstFilters : uint8_t { kLeCun, kConv2d, kResNet };

// What a family of published models does.
struct ConvNormStyle {
  std::string conv = "conv", norm = "norm";  // their names
  bool frozen = false;  // the norm neither learns nor measures its batches. It needs fold_frozen_norms
  FirstFilters filters = FirstFilters::kLeCun;
  bool trains = true;
};

class ConvNorm {
 public:
  ConvNorm(Scope scope, ConvShape shape, Activation activation, const ConvNormStyle& style = {});

  // With the same tensors.
  [[nodiscard]] ConvNorm with(Activation activation) const;

  // One learned gain and bias for all channels, after the activation.
  void add_affine(Scope scope);

  // `shortcut` is added before the activation.
  [[nodiscard]] at::Tensor operator()(const at::Tensor& map, const at::Tensor& shortcut = {}) const {
    return of_joined({map}, shortcut);
  }

  // Of the maps' channels side by side.
  [[nodiscard]] at::Tensor of_joined(std::vector<at::Tensor> maps, const at::Tensor& shortcut = {}) const;

  struct BatchNorm;

 private:
  [[nodiscard]] at::Tensor convolve(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias = {}) const;

  ConvShape shape_;
  Activation activation_;
  at::Tensor weight_, gain_, bias_;
  std::shared_ptr<BatchNorm> norm_;
};

// Works out what the frozen norms within `module` come to.
void fold_frozen_norms(const torch::nn::Module& module);

using MapLayer = std::function<at::Tensor(const at::Tensor&)>;

// One after another.
MapLayer in_turn(std::vector<MapLayer> layers);

// Between a map and its tokens [B, H * W, C], without a copy.
inline at::Tensor tokens_of(const at::Tensor& map) { return map.permute({0, 2, 3, 1}).flatten(1, 2); }
inline at::Tensor as_map_like(const at::Tensor& tokens, const at::Tensor& map) {
  return tokens.unflatten(1, {map.size(2), map.size(3)}).permute({0, 3, 1, 2});
}

}  // namespace detr
