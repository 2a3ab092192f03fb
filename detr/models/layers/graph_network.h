// A network that reads the phrases of a page, and no picture. It runs on the CPU.
#pragma once

#include "detr/network.h"
#include "predict/page_graph.h"

namespace detr {

// Without a copy, so the values must outlive it.
template <typename Value>
at::Tensor as_rows(const std::vector<Value>& values, int64_t width) {
  return at::from_blob(const_cast<Value*>(values.data()), {std::ssize(values) / width, width},
                       c10::CppTypeToScalarType<Value>::value);
}

struct PairTensors {
  at::Tensor first, second, features;
};

struct GraphTensors {
  at::Tensor features, tokens;
  PairTensors edges;
};

inline PairTensors viewed(const NodePairs& pairs) {
  return {as_rows(pairs.first, 1).flatten(), as_rows(pairs.second, 1).flatten(),
          as_rows(pairs.features, kPairFeatures)};
}

inline GraphTensors viewed(const PageGraph& graph) {
  return {as_rows(graph.features, kNodeFeatures), as_rows(graph.tokens, kTokensANode), viewed(graph.edges)};
}

class GraphNetwork : public Network {
 public:
  // What it makes of each node in its page, from which the logits follow.
  [[nodiscard]] virtual at::Tensor encode(const GraphTensors& graph) const = 0;
  [[nodiscard]] virtual int64_t encoded_width() const = 0;
  [[nodiscard]] virtual at::Tensor node_logits(const at::Tensor& encoded) const = 0;
  [[nodiscard]] virtual at::Tensor pair_logits(const at::Tensor& encoded, const PairTensors& pairs) const = 0;

  // Summed over its pages.
  [[nodiscard]] virtual Losses losses(const GraphLesson& lesson) const = 0;
};

}  // namespace detr
