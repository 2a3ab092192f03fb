#include "detr/onnx/export.h"

#include "base/messages.h"
#include "detr/models/layers/pixels.h"
#include "detr/onnx/signatures.h"
#include "detr/onnx/translation.h"
#include "detr/process.h"
#include "detr/weights/formats/stored_tensors.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

// Where two candidates tie but for rounding, either may be chosen. A fault of the graph's would change far more.
constexpr double kLeastShareAgreeing = 0.98;

OnnxCard onnx_card_of(const Model& model) {
  const ModelOptions& options = model.card().model;
  PixelScale pixels{kImageNetMean, kImageNetDeviation};
  if (options.traits.takes_unit_pixels) pixels = {{0, 0, 0}, {1, 1, 1}};
  if (options.architecture->images == ImageKind::kGrey) pixels = {{1}, {-1}};
  return {model.card(), options.architecture->name, pixels, model.card().held_out_from, model.trained_on()};
}

onnx::SharedWeights places_in(std::string_view file, const Model& model) {
  onnx::SharedWeights places;
  if (file.empty()) return places;
  const StoredWeights stored = index_safetensors(file, kSharedWeightsFile);
  for (const auto& [name, tensor] : model.network().state()) {
    const StoredTensor& own = stored.tensors.at(name);
    if (own.type->safetensors_name == "F32") places[tensor.unsafeGetTensorImpl()] = own.bytes.data() - file.data();
  }
  return places;
}

onnx::Port port_of(const std::string& name, const onnx::TracedTensor& tensor, const onnx::Signature& signature) {
  onnx::Port port{name, onnx::element_of(tensor.type)};
  for (const onnx::Number& size : tensor.sizes) {
    if (onnx::is_fixed(size)) {
      port.axes.emplace_back(static_cast<int64_t>(size[0]));
    } else {
      port.axes.emplace_back(signature.axes.at(name).at(port.axes.size()));
    }
  }
  return port;
}

onnx::Graph graph_of(const Model& model, const onnx::Signature& signature, std::string_view shared_weights) {
  std::array<onnx::Tensors, onnx::kExamples> examples;
  for (size_t i = 0; i < examples.size(); ++i) examples.at(i) = onnx::tensors_of(signature.examples[i]);
  const onnx::Rules& rules = onnx::all_rules(/*own=*/!shared_weights.empty());
  const onnx::Trace trace =
      onnx::trace(signature.forward, examples, [&](const std::string& name) { return rules.contains(name); });
  onnx::Graph graph;
  onnx::Values inputs;
  for (const auto& input : signature.examples[0]) {
    graph.add_input(port_of(input.first, trace.tensors[inputs.size()], signature));
    inputs.emplace_back(input.first);
  }
  onnx::Translation translation(trace, graph, inputs, places_in(shared_weights, model));
  for (size_t i = 0; i < trace.outputs.size(); ++i) {
    graph.add_output(port_of(signature.outputs.at(i), trace.tensors[trace.outputs[i]], signature),
                     translation.value(trace.outputs[i]));
  }
  return graph;
}

void check_in_runtime(const OnnxSession& session, const onnx::Signature& signature) {
  const at::NoGradGuard no_gradients;
  for (size_t i = onnx::kExamples; i < signature.examples.size(); ++i) {
    onnx::Tensors found;
    for (const OnnxTensor& output : session.run(signature.examples[i], signature.outputs, thread_count()))
      found.push_back(onnx::tensor_of(output));
    const double share = signature.share_agreeing(i, found);
    if (share >= kLeastShareAgreeing) continue;
    throw InputError(
        "as ONNX this model gives only {:.0f}% of its own results, so nothing was written.\nIf the network is your "
        "own, "
        "see what docs/onnx.md asks of it.",
        100 * share);
  }
}

}  // namespace

std::string onnx_file_of(const Model& model, std::string_view shared_weights) {
  if (model.device() != "cpu") {
    const Checkpoint stored{{}, model.card(), model.network().state(), model.trained_on()};
    return onnx_file_of(Model(stored, "cpu"), shared_weights);
  }
  OnnxCard card = onnx_card_of(model);
  if (model.card().model.architecture->postprocess) {
    throw InputError(
        "the model \"{}\" has a postprocess of its own, which an ONNX file cannot carry.\nDo that work in its forward.",
        card.architecture);
  }
  const onnx::Signature signature = card.architecture == kLayoutArchitecture
                                        ? onnx::layout_signature(model, card)
                                        : onnx::picture_signature(model, card, !shared_weights.empty());
  std::string file = graph_of(model, signature, shared_weights).file(to_metadata(card));
  check_in_runtime(OnnxSession("the export", file, shared_weights), signature);
  return file;
}

}  // namespace detr
