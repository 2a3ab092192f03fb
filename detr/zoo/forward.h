// Where the engine meets a network, which may be a user's.
#pragma once

#include "detr/config/model_card.h"
#include "detr/network.h"

namespace detr {

// In the inputs' precision. Logits and boxes come out float32, with layers in front. Throws if a shape is wrong.
std::vector<Predictions> run_network(Network& network, const ModelCard& card, const Inputs& inputs);

// Of each image, on the host. Scores and boxes are doubles. An architecture's own postprocess takes only one image.
std::vector<Answer> answers_of(const std::vector<Predictions>& sets, const ModelCard& card);

// The queries that make the answer, on the CPU.
Outputs last_outputs(const std::vector<Predictions>& sets);

}  // namespace detr
