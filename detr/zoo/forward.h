// Where the engine meets a network, which may be a user's.
#pragma once

#include "detr/config/model_card.h"
#include "detr/network.h"

namespace detr {

// In the inputs' precision. Logits and boxes come out float32, with layers in front. Throws if a shape is wrong.
std::vector<Predictions> run_network(Network& network, const ModelCard& card, const Inputs& inputs);

// Of one image, by its architecture's own postprocess: on the host and best first. Scores are doubles.
Answer own_answer(const std::vector<Predictions>& sets, const ModelCard& card);

// The queries that make the answer, on the CPU, with those of their extras.
Outputs last_outputs(const std::vector<Predictions>& sets, const std::vector<std::string>& fields = {});

}  // namespace detr
