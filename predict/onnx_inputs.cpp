#include "predict/onnx_inputs.h"

#include <opencv2/core.hpp>

namespace detr {
namespace {

template <typename Number>
OnnxTensor viewing(const std::vector<Number>& values, std::vector<int64_t> sizes) {
  return {std::move(sizes), std::span<const Number>(values)};
}

template <typename Number>
OnnxTensor owning(std::vector<Number> values, std::vector<int64_t> sizes) {
  const auto owner = std::make_shared<const std::vector<Number>>(std::move(values));
  return {std::move(sizes), std::span<const Number>(*owner), owner};
}

OnnxTensor pixel_values(std::span<const cv::Mat> images, const PixelScale& scale) {
  const int channels = images[0].channels();
  std::vector<float> values(images.size() * channels * images[0].total());
  float* next = values.data();
  for (const cv::Mat& image : images) {
    for (int channel = 0; channel < channels; ++channel, next += image.total()) {
      cv::Mat plane;
      cv::extractChannel(image, plane, channel);
      const double deviation = scale.deviation.at(channel);
      plane.convertTo(cv::Mat(image.size(), CV_32F, next), CV_32F, 1 / (255 * deviation),
                      -scale.mean.at(channel) / deviation);
    }
  }
  return owning(std::move(values), {std::ssize(images), channels, images[0].rows, images[0].cols});
}

}  // namespace

std::vector<const char*> picture_outputs(const Card& card) {
  std::vector<const char*> names = {"logits", "pred_boxes"};
  for (const std::string& field : card.fields) names.push_back(field == kMaskField ? "pred_masks" : field.c_str());
  return names;
}

OnnxInputs picture_inputs(std::span<const cv::Mat> images, const OnnxCard& card, WordBatch words) {
  OnnxInputs inputs = {{"pixel_values", pixel_values(images, card.pixels)}};
  if (card.word_features == 0) return inputs;
  if (words.max_words == 0) {  // one that is only padding
    words.max_words = 1;
    words.corners.assign(4 * images.size(), 0);
  }
  const int64_t entries = std::ssize(words.values);
  words.rows.insert(words.rows.end(), words.columns.begin(), words.columns.end());
  inputs.emplace_back("word_corners", owning(std::move(words.corners), {std::ssize(images), words.max_words, 4}));
  inputs.emplace_back("word_indices", owning(std::move(words.rows), {2, entries}));
  inputs.emplace_back("word_values", owning(std::move(words.values), {entries}));
  return inputs;
}

OnnxInputs node_inputs(const PageGraph& graph) {
  const NodePairs& edges = graph.edges;
  return {{"node_features", viewing(graph.features, {graph.size(), kNodeFeatures})},
          {"node_tokens", viewing(graph.tokens, {graph.size(), kTokensANode})},
          {"edge_first", viewing(edges.first, {edges.size()})},
          {"edge_second", viewing(edges.second, {edges.size()})},
          {"edge_features", viewing(edges.features, {edges.size(), kPairFeatures})}};
}

OnnxInputs pair_inputs(const OnnxTensor& encoded, const NodePairs& pairs) {
  return {{"pair_nodes", encoded},
          {"pair_first", viewing(pairs.first, {pairs.size()})},
          {"pair_second", viewing(pairs.second, {pairs.size()})},
          {"pair_features", viewing(pairs.features, {pairs.size(), kPairFeatures})}};
}

}  // namespace detr
