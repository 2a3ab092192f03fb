// Public API.
#pragma once

#include <torch/nn/modules/linear.h>

#include "kernels/fused_mlp/fused_mlp.h"

namespace detr {

// fused_mlp with its parameters, named "first", "second" and "third". Dropout applies only in training mode.
struct FusedMlpImpl : torch::nn::Module {
  // `widths` is {in, hidden, out} or {in, hidden, hidden, out}.
  explicit FusedMlpImpl(at::IntArrayRef widths, const MlpOptions& chosen = {}) : options(chosen) {
    constexpr std::array kNames = {"first", "second", "third"};
    TORCH_CHECK_VALUE(widths.size() == 3 || widths.size() == 4, "FusedMlp: expected 3 or 4 widths, found ", widths);
    for (size_t i = 0; i + 1 < widths.size(); ++i) {
      layers.emplace_back(register_module(kNames.at(i), torch::nn::Linear(widths[i], widths[i + 1])));
    }
  }

  [[nodiscard]] at::Tensor forward(const at::Tensor& input) const {
    std::vector<MlpLayer> tensors;
    tensors.reserve(layers.size());
    for (const torch::nn::Linear& layer : layers) tensors.push_back({layer->weight, layer->bias});
    return fused_mlp(input, tensors, {is_training() ? options.dropout : 0, options.variant});
  }

  MlpOptions options;
  std::vector<torch::nn::Linear> layers;
};
TORCH_MODULE(FusedMlp);

}  // namespace detr
