// A network that reads the phrases of a page, and no picture. It runs on the CPU.
#pragma once

#include "detr/network.h"
#include "predict/page_graph.h"

namespace detr {

class GraphNetwork : public Network {
 public:
  // What it makes of each node in its page, from which the logits follow.
  [[nodiscard]] virtual at::Tensor encode(const PageGraph& graph) const = 0;
  [[nodiscard]] virtual at::Tensor node_logits(const at::Tensor& encoded) const = 0;
  [[nodiscard]] virtual at::Tensor pair_logits(const at::Tensor& encoded, const NodePairs& pairs) const = 0;

  // Summed over its pages.
  [[nodiscard]] virtual Losses losses(const GraphLesson& lesson) const = 0;
};

}  // namespace detr
