// What an exported model takes and gives, by name: docs/formats.md.
#pragma once

#include <opencv2/core/mat.hpp>

#include "data/types.h"
#include "predict/onnx_card.h"
#include "predict/onnx_session.h"
#include "predict/page_graph.h"

namespace detr {

// Of prepared images of one size, and if the model reads words, of theirs.
OnnxInputs picture_inputs(std::span<const cv::Mat> images, const OnnxCard& card, WordBatch words);

// A layout model's graph has two halves that do not meet: one encodes the nodes, and one judges pairs of encoded nodes.
// Both arguments must outlive the result.
OnnxInputs node_inputs(const PageGraph& graph);
OnnxInputs pair_inputs(const OnnxTensor& encoded, const NodePairs& pairs);

// "logits", "pred_boxes", and one for each of the card's fields. They live as long as the card.
std::vector<const char*> picture_outputs(const Card& card);
inline constexpr std::array kLayoutOutputs = {"node_logits", "encoded", "pair_logits"};

}  // namespace detr
