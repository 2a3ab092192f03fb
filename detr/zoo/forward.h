// Where the engine meets a network, which may be a user's.
#pragma once

#include "detr/config/model_card.h"
#include "detr/network.h"

namespace detr {

// In the inputs' precision. Logits and boxes come out float32, with layers in front. Throws if a shape is wrong.
std::vector<Predictions> run_network(Network& network, const ModelCard& card, const Inputs& inputs);

// Of the first image, on the host. Scores and boxes are doubles.
Answer answer_of(const std::vector<Predictions>& sets, const ModelCard& card);

}  // namespace detr
