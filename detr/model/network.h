#pragma once

#include <torch/nn/module.h>

#include "data/batch.h"
#include "detr/config/recipe.h"
#include "detr/model/predictions.h"

namespace detr {

class Network : public torch::nn::Module {
 public:
  // From uint8 grey images [B, H, W]. Every set is trained; the last layer of the last is the answer.
  virtual std::vector<Predictions> forward(const at::Tensor& images, const WordBatch& words) = 0;
};

// The axial table model of docs/model.md, with random weights.
std::shared_ptr<Network> make_axial_network(const AxialOptions& options, int64_t classes);

}  // namespace detr
