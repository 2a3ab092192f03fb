#pragma once

#include <torch/nn/module.h>

#include "data/batch.h"
#include "detr/config/model_options.h"
#include "detr/model/predictions.h"

namespace detr {

struct Inputs {
  // uint8: grey [B, H, W] for the axial model, RGB [B, H, W, 3] for DETR, which also takes normalised floats.
  at::Tensor images;
  at::Tensor extents;  // DETR's: int64 [B, 2], each image's height and width; undefined if nothing is padded
  const WordBatch* words = nullptr;
  at::ScalarType precision = at::kFloat;  // of DETR's convolutions and products
  bool all_layers = false;                // DETR then also gives its earlier decoder layers' predictions
  bool fixed_shapes = false;              // no shape may depend on a value, and nothing may wait for the device
};

class Network : public torch::nn::Module {
 public:
  // Every set is trained; the last layers of those that are not first guesses are the answer.
  virtual std::vector<Predictions> forward(const Inputs& inputs) = 0;

  // To be called after tensors are loaded or moved: what never trains may be folded beforehand.
  virtual void fold_constants() {}

  // Parameters and buffers.
  [[nodiscard]] std::map<std::string, at::Tensor> state() const {
    std::map<std::string, at::Tensor> tensors;
    for (const auto& item : named_parameters()) tensors[item.key()] = item.value();
    for (const auto& item : named_buffers()) tensors[item.key()] = item.value();
    return tensors;
  }
};

// The axial table model of docs/model.md, with random weights.
std::shared_ptr<Network> make_axial_network(const AxialOptions& options, int64_t classes);

// DETR as published, with its tensors' original names. Its last logit is "no object".
std::shared_ptr<Network> make_detr_network(const DetrOptions& options, int64_t classes);

}  // namespace detr
