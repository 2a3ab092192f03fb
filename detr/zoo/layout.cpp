#include "detr/zoo/layout.h"

#include "detr/models/layers/graph_network.h"

namespace detr {
namespace {

std::vector<float> floats_of(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

}  // namespace

bool reads_layout(const ModelOptions& model) { return model.architecture->name == kLayoutArchitecture; }

std::shared_ptr<const LayoutModel> layout_model_of(const Model& model) {
  const auto* network = dynamic_cast<const GraphNetwork*>(&model.network());
  if (network == nullptr) return nullptr;
  return std::make_shared<LayoutModel>([keeps_it_alive = model, network](const PageGraph& graph) {
    const c10::InferenceMode no_gradients;
    const at::Tensor encoded = network->encode(viewed(graph));
    return GraphReading{floats_of(network->node_logits(encoded)), [network, encoded](const NodePairs& pairs) {
                          const c10::InferenceMode none_here_either;
                          return floats_of(network->pair_logits(encoded, viewed(pairs)));
                        }};
  });
}

}  // namespace detr
